// The public C++ interface, used as a program would use it.
#include <sys/mman.h>

#include "support.h"

namespace pixlane::test {
namespace {

using testing::ElementsAre;

TEST(Functions, GiveTheKnownAnswers) {
  const Image row = image_of({1, 4, 1}, {50, 50, 200, 200});
  EXPECT_THAT(bytes_of(resize(row, {.size = {1, 8}, .filter = Filter::kBicubic})),
              ElementsAre(50, 47, 40, 80, 170, 210, 203, 200));
  EXPECT_THAT(bytes_of(crop(row, {0, 1, 1, 2})), ElementsAre(50, 200));
  EXPECT_THAT(bytes_of(center_crop(row, {{1, 6}})), ElementsAre(0, 50, 50, 200, 200, 0));
  EXPECT_THAT(bytes_of(flip(row)), ElementsAre(200, 200, 50, 50));
  EXPECT_THAT(bytes_of(pad(row, {.right = 1, .fill = 7})), ElementsAre(50, 50, 200, 200, 7));
  EXPECT_THAT(bytes_of(grayscale(image_of({1, 1, 3}, {255, 0, 0}))), ElementsAre(76));
  EXPECT_EQ(to_tensor(row).shape(), (Shape{1, 4, 1, DType::kFloat32, Layout::kChw}));
}

TEST(Functions, FillOutAndRefuseOneThatDoesNotFit) {
  Image row = image_of({1, 4, 1}, {1, 2, 3, 4});
  Image out(row.shape());
  flip(row, {}, out.mutable_view());
  EXPECT_THAT(bytes_of(out), ElementsAre(4, 3, 2, 1));
  EXPECT_THAT([&] { flip(row, {}, row.mutable_view()); }, throws<InvalidArgument>("overlaps"));
  EXPECT_THAT([&] { resize(row, {{1, 5}}, out.mutable_view()); },
              throws<InvalidArgument>("out is (1, 4, 1) uint8, but the result is (1, 5, 1) uint8"));
}

TEST(Functions, NameTheParameterAtFault) {
  const Image image({4, 4, 3});
  EXPECT_THAT([&] { resize(image, {0}); }, throws<InvalidArgument>("resize: size is 0"));
  EXPECT_THAT([&] { resize(image, {2, Filter::kBox, Compat::kHuggingface}); },
              throws<InvalidArgument>("compat is 'huggingface'; it must be pillow"));
  EXPECT_THAT([&] { flip(ImageView(nullptr, image.shape())); }, throws<InvalidArgument>("null"));
}

TEST(Functions, ReachOffsetsPast32Bits) {
  const int64_t pitch = (int64_t{1} << 32) + 64;
  void* memory = mmap(nullptr, 2 * pitch, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (memory == MAP_FAILED) GTEST_SKIP() << "8 GB of addresses cannot be reserved";
  Dice dice(1);
  const Image image = noise({2, 100, 3}, dice);
  const MutableImageView far(memory, image.shape(), {pitch, 3, 1});
  flip(image, {}, far);
  const Pipeline pipeline({Flip{}, Resize{{3, 40}}, Pad{1, 1, 1, 1, Border::kReflect}});
  EXPECT_TRUE(same_pixels(pipeline(far), pipeline(flip(image).view())));
  munmap(memory, 2 * pitch);
}

TEST(Pipelines, SurviveARecipe) {
  const TemporaryFolder folder;
  const Pipeline train = Pipeline::preset("imagenet-train", {.seed = 4});
  train.save(folder / "recipe.json");
  const Pipeline loaded = Pipeline::load(folder / "recipe.json", {.seed = 4});
  EXPECT_EQ(loaded.steps(), train.steps());
  Dice dice(2);
  write(folder / "a.jpg", noise({300, 400, 3}, dice));
  EXPECT_TRUE(same_pixels(loaded(folder / "a.jpg", {7, 1}), train(folder / "a.jpg", {7, 1})));
  EXPECT_FALSE(same_pixels(loaded(folder / "a.jpg", {7, 2}), train(folder / "a.jpg", {7, 1})));
}

TEST(Pipelines, StackABatchAndReportItsFailures) {
  const Image a = image_of({1, 2, 1}, {1, 2});
  const Image b = image_of({1, 2, 1}, {3, 4});
  const std::vector<Source> sources{a.view(), "no such file.png", b.view()};
  const Pipeline pipeline({Flip{}});
  EXPECT_THAT([&] { (void)pipeline.batch(sources); }, throws<FileError>("no such file.png"));

  const Batch marked = pipeline.batch(sources, {.on_error = OnError::kMark});
  EXPECT_EQ(marked.stacked, a.shape());
  EXPECT_THAT(bytes_of({marked.images[0].data(), {1, 6, 1}}), ElementsAre(2, 1, 0, 0, 4, 3));
  EXPECT_THAT(marked.ok, ElementsAre(true, false, true));

  const Batch skipped = pipeline.batch(sources, {.on_error = OnError::kSkip});
  EXPECT_THAT(bytes_of({skipped.images[0].data(), {1, 4, 1}}), ElementsAre(2, 1, 4, 3));
  EXPECT_THAT(skipped.positions, ElementsAre(0, 2));
  ASSERT_EQ(skipped.errors.size(), 1U);
  EXPECT_EQ(skipped.errors[0].position, 1U);
}

TEST(Pipelines, GiveTheSameBytesOnAnyNumberOfThreads) {
  const TemporaryFolder folder;
  Dice dice(3);
  write(folder / "large.jpg", noise({1100, 1500, 3}, dice));
  const std::vector<Step> steps{Resize{700, Filter::kBicubic}, Flip{Direction::kVertical},
                                ToTensor{}};
  const Image expected = oracle(Pipeline(steps, {.seed = 0}), folder / "large.jpg");
  for (const int threads : {1, 2, 7}) {
    EXPECT_TRUE(same_pixels(Pipeline(steps, {.threads = threads, .seed = 0})(folder / "large.jpg"),
                            expected));
  }
}

}  // namespace
}  // namespace pixlane::test
