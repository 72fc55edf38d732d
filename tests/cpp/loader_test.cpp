// What only C++ programs get from the loader. Python's tests cover the rest.
#include "pixlane/loader.h"

#include <gmock/gmock.h>

#include <fmt/format.h>

#include "pixlane/pixlane.h"
#include "support.h"

namespace pixlane::test {
namespace {

std::string tar_member(const std::string& name, const std::string& contents) {
  std::string header(512, '\0');
  header.replace(0, name.size(), name);
  header.replace(124, 11, fmt::format("{:011o}", contents.size()));
  header.replace(148, 9, "        0");
  int sum = 0;
  for (const char byte : header) sum += static_cast<uint8_t>(byte);
  header.replace(148, 7, fmt::format("{:07o}", sum));
  return header + contents + std::string(-contents.size() % 512, '\0');
}

/// Sample 1 lacks its caption.
void put_shard(const TemporaryFolder& folder) {
  std::string shard;
  for (const char digit : {'0', '1', '2'}) {
    const std::string stem(1, digit);
    shard += tar_member(stem + ".pgm", "P5 2 1 255\n" + stem + "x");
    shard += tar_member(stem + ".mask.pgm", "P5 2 1 255\nm" + stem);
    shard += tar_member(stem + ".id", stem);
    if (digit != '1') shard += tar_member(stem + ".txt", "caption " + stem);
  }
  folder.put("s.tar", shard + std::string(1024, '\0'));
}

TEST(Loader, GivesTheFieldsAndMasksOfAShard) {
  const TemporaryFolder folder;
  put_shard(folder);
  Loader loader(
      {folder / "s.tar"}, Pipeline({Flip{}}),
      {.on_error = OnError::kSkip, .label = "id", .fields = {"txt"}, .masks = "mask.pgm"});
  const LoadedBatch batch = loader.next().value_or(LoadedBatch());
  ASSERT_THAT(batch.positions, testing::ElementsAre(0, 2));
  EXPECT_EQ(batch.labels, (std::vector<int64_t>{0, 2}));
  EXPECT_THAT(batch.fields.at("txt"), testing::ElementsAre("caption 0", "caption 2"));
  EXPECT_EQ(*batch.targets[1].masks.data(), std::byte{'2'});
  EXPECT_EQ(batch.errors.at(0).position, 1);
  EXPECT_GT(loader.times().decoding, 0);
  EXPECT_FALSE(loader.next());
}

TEST(Loader, TakesNamedColumnsAndAFolderOfMasks) {
  const TemporaryFolder folder;
  std::filesystem::create_directory(folder / "masks");
  for (const std::string stem : {"a", "b"}) {
    folder.put(stem + ".pgm", "P5 2 1 255\n" + stem + "x");
    folder.put("masks/" + stem + ".pnm", "P5 2 1 255\nm" + stem);
  }
  folder.put("list.csv", "before,after,label,grade\na.pgm,b.pgm,1,7\nb.pgm,a.pgm,2,8\n");
  const Pipeline flip({Flip{}});
  Loader loader(
      {folder / "list.csv"}, flip,
      {.image = "after", .label = "grade", .fields = {"label"}, .masks = folder / "masks"});
  const LoadedBatch batch = loader.next().value_or(LoadedBatch());
  ASSERT_EQ(batch.labels, (std::vector<int64_t>{7, 8}));
  EXPECT_EQ(loader.key(0), folder / "b.pgm");
  EXPECT_THAT(batch.fields.at("label"), testing::ElementsAre("1", "2"));
  EXPECT_EQ(*batch.targets[0].masks.data(), std::byte{'b'});
  EXPECT_THAT([&] { Loader({folder / "list.csv"}, flip, {.image = "after", .label = "mark"}); },
              testing::ThrowsMessage<InvalidArgument>(testing::HasSubstr("no column is headed")));
}

TEST(Loader, MovesCocosBoxes) {
  const TemporaryFolder folder;
  std::filesystem::create_directory(folder / "images");
  folder.put("images/a.pgm", "P5 4 1 255\nabcd");
  folder.put("boxes.json", R"({
    "annotations": [{"image_id": 7, "segmentation": [[0, {"x": [1]}]], "bbox": [0, 0, 1.5, 1],
                     "category_id": 2}, {"image_id": 7, "iscrowd": 1}],
    "images": [{"id": 5, "file_name": "a.pgm", "height": 4, "width": 1},
               {"id": 7, "file_name": "a.pgm", "height": 1, "width": 4}],
    "categories": [{"id": 2, "name": "cat"}]})");
  Loader loader({folder / "boxes.json"}, Pipeline({Flip{}}),
                {.on_error = OnError::kSkip, .fields = {"id"}, .root = folder / "images"});
  EXPECT_THAT(loader.classes(), testing::ElementsAre("", "", "cat"));
  const LoadedBatch batch = loader.next().value_or(LoadedBatch());
  ASSERT_THAT(batch.positions, testing::ElementsAre(1));
  EXPECT_THAT(batch.targets[0].boxes, testing::ElementsAre(Box{2.5, 0, 4, 1}));
  EXPECT_THAT(batch.targets[0].labels, testing::ElementsAre(2));
  EXPECT_THAT(batch.fields.at("id"), testing::ElementsAre("7"));
}

TEST(Loader, DrawsByWeight) {
  const TemporaryFolder folder;
  put_shard(folder);
  Loader loader({folder / "s.tar"}, Pipeline({Flip{}}), {.weights = {0, 0, 1}});
  EXPECT_THAT(loader.next().value_or(LoadedBatch()).positions, testing::ElementsAre(2, 2, 2));
}

}  // namespace
}  // namespace pixlane::test
