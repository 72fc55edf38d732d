// The batch executor and the C++ interface, on every back end.
#include <algorithm>
#include <thread>

#include "codecs/codec.h"
#include "core/trace.h"
#include "core/views.h"
#include "devices.h"
#include "exec/batches.h"
#include "ops/registry.h"
#include "pipeline/dispatcher.h"
#include "support.h"

namespace pixlane::test {
namespace {

using namespace detail;

class Recorder final : public Trace {
 public:
  void add(const Span& span) noexcept override {
    if (span.lane.ends_with("compute")) kernels.emplace_back(span.detail);
  }
  std::vector<std::string> kernels;
};

class OnDevice : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    const Present present = devices_of(GetParam());
    if (present.devices.empty()) GTEST_SKIP() << present.reason;
    device = present.devices.front();
    name = device->info().name;
  }

  static std::vector<Image> pictures(int count, int64_t shortest, int64_t longest) {
    Dice dice(count);
    std::vector<Image> images(count);
    for (Image& image : images) {
      image = noise({dice.between(shortest, longest), dice.between(shortest, longest), 3}, dice);
    }
    return images;
  }

  static std::vector<Source> sources_of(const std::vector<Image>& images) {
    std::vector<Source> sources;
    sources.reserve(images.size());
    for (const Image& image : images) sources.emplace_back(image.view());
    return sources;
  }

  void expect_the_cpus_batch(const std::vector<Step>& steps, std::span<const Source> sources,
                             const BatchOptions& options = {}) const {
    const Batch expected = Pipeline(steps, {.seed = 0}).batch(sources, options);
    const Batch batch =
        Pipeline(steps, {.device = name, .threads = 4, .seed = 0}).batch(sources, options);
    EXPECT_EQ(batch.stacked, expected.stacked);
    EXPECT_EQ(batch.ok, expected.ok);
    ASSERT_EQ(batch.positions, expected.positions);
    for (size_t i = 0; i < batch.images.size(); ++i) {
      ASSERT_EQ(batch.images[i].device(), name);
      ASSERT_TRUE(same_pixels(to_device(batch.images[i], "cpu"), expected.images[i])) << i;
    }
  }

  Device* device = nullptr;
  std::string name;
};

TEST_P(OnDevice, ResultsLiveWhereTheInputDid) {
  const Image image = pictures(1, 30, 50).front();
  const Image there = to_device(image, name);
  const Image expected = resize(image, {20});
  EXPECT_EQ(image.device(), "cpu");
  EXPECT_EQ(there.device(), name);
  for (const std::string& runs_on : {std::string(), std::string("cpu"), name}) {
    const Image from_host = resize(image, {20}, runs_on);
    const Image from_device = resize(there, {20}, runs_on);
    ASSERT_EQ(from_host.device(), "cpu");
    ASSERT_EQ(from_device.device(), name);
    EXPECT_TRUE(same_pixels(from_host, expected));
    EXPECT_TRUE(same_pixels(to_device(from_device, "cpu"), expected));
  }
  EXPECT_EQ(Pipeline({Flip{}}, {.device = name})(image).device(), name);
  EXPECT_EQ(Pipeline({Flip{}})(there).device(), "cpu");
}

TEST_P(OnDevice, OutMustNotOverlapTheInput) {
  Image there = to_device(pictures(1, 30, 50).front(), name);
  EXPECT_THAT([&] { flip(there, {}, there.mutable_view()); }, throws<InvalidArgument>("overlaps"));
}

TEST_P(OnDevice, ImagesOfDifferentSizesShareLaunches) {
  const std::vector<Image> images = pictures(40, 60, 90);
  const Image results = new_image({int64_t{40} * 3 * 32, 32, 1, DType::kFloat32}, device);
  Recorder recorder;
  Dispatcher dispatcher(device, 1, 40, &recorder);
  MutableImageView out = results.view().memory->view({32, 32, 3, DType::kFloat32, Layout::kChw});
  for (const Image& image : images) {
    Chain chain(image.shape());
    lower(Resize{{32, 32}, Filter::kBilinear, Compat::kPillow12}, chain);
    lower(ToTensor{}, chain);
    dispatcher.run(std::move(chain), image.view(), out);
    out.data += out.shape.bytes();
  }
  dispatcher.finish();
  // The tensor has no kernel of its own: it is the vertical pass's store.
  using testing::ContainsRegex;
  EXPECT_THAT(recorder.kernels, testing::ElementsAre(ContainsRegex("resample_across.* 40 jobs"),
                                                     ContainsRegex("resample_down.* 40 jobs")));
}

TEST_P(OnDevice, BatchesOfManyChunks) {
  const std::vector<Image> images = pictures(30, 900, 1300);
  expect_the_cpus_batch({Crop{1, 3, 850, 870}, Resize{{40, 800}, Filter::kNearest}},
                        sources_of(images));
}

TEST_P(OnDevice, ResultsOfDifferentSizes) {
  const std::vector<Image> images = pictures(50, 5, 200);
  expect_the_cpus_batch({Resize{24}}, sources_of(images));
}

/// One large job among small ones makes entries of the tile list stand for many groups.
TEST_P(OnDevice, JobsOfVeryDifferentSizes) {
  std::vector<Image> images = pictures(3, 1, 9);
  images.insert(images.begin() + 1, pictures(1, 1400, 1500).front());
  expect_the_cpus_batch({Flip{}}, sources_of(images));
  expect_the_cpus_batch({ToTensor{}}, sources_of(images));
}

TEST_P(OnDevice, MoreSamplesThanAChunkTakes) {
  const std::vector<Image> images = pictures(2500, 3, 6);
  expect_the_cpus_batch({Crop{0, 0, 3, 3}}, sources_of(images));
}

/// Most of these samples copy the jobs of an earlier one. Their sizes are odd, so they start at
/// every alignment; and they are in two blocks, one of which holds the results too.
TEST_P(OnDevice, AlikeImagesOnTheDevice) {
  constexpr int64_t kCount = 40;
  constexpr int64_t kRows = 13;
  Dice dice(1);
  const Image stack = noise({4 * kCount * kRows, 21, 3}, dice);
  for (const std::vector<Step>& steps : std::vector<std::vector<Step>>{
           {Flip{}},
           {Crop{1, 2, 9, 17}, Pad{1, 2, 1, 2}},
           {Resize{{7, 9}}, GaussianBlur{1}},
           {AdjustContrast{1.5}, LocalEnhance{5, 2, {0, 1}, {0, 1}}},
           {Median{9}},
           {Halftone{}},
           {Halftone{.method = HalftoneMethod::kStructureAware, .sweeps = 1}}}) {
    const std::array blocks{to_device(stack, name), to_device(stack, name)};
    std::vector<Source> sources;
    for (int64_t i = 0; i < kCount; ++i) {
      const Cut cut{.rect = {i * kRows, 0, kRows, 21}, .flip_y = i % 17 == 16};
      sources.emplace_back(cut_view(blocks[i % 3 / 2].view(), cut));
    }
    expect_the_cpus_batch(steps, sources);

    const Batch expected = Pipeline(steps, {.seed = 0}).batch(sources);
    const MutableImageView out =
        blocks[0].view().memory->view(expected.images[0].shape(), stack.shape().bytes() / 2);
    const Batch batch =
        Pipeline(steps, {.device = name, .seed = 0}).batch(sources, {.out = {{out, kCount}}});
    for (size_t i = 0; i < kCount; ++i) {
      ASSERT_TRUE(same_pixels(to_device(batch.images[i], "cpu"), expected.images[i])) << i;
    }
    EXPECT_EQ(batch.transforms, expected.transforms);
  }
}

/// The chunk of the sample whose jobs are copied is long gone by the last.
TEST_P(OnDevice, ImagesThatDifferOnlyInAlphaShareNoPlan) {
  Dice dice(1);
  const Image pixels = noise({20, 30, 2}, dice);
  const Image there = to_device(pixels, GetParam());
  std::vector<Source> sources;
  for (const bool alpha : {false, true, false, true}) {
    ImageView view = there;
    view.alpha = alpha;
    sources.emplace_back(view);
  }
  const Batch batch = Pipeline({Resize{9}}, {.device = GetParam(), .threads = 1}).batch(sources);
  for (size_t i = 0; i < sources.size(); ++i) {
    EXPECT_TRUE(same_pixels(to_device(batch.images[i], "cpu"),
                            resize(pixels, {.size = 9, .alpha = i % 2 == 1})));
  }
}

TEST_P(OnDevice, AlikeImagesInManyChunks) {
  constexpr int64_t kCount = 6000;
  Dice dice(1);
  const Image stack = noise({2 * kCount, 8}, dice);
  const Image there = to_device(stack, name);
  std::vector<Source> sources;
  sources.reserve(kCount);
  for (int64_t i = 0; i < kCount; ++i) sources.emplace_back(rows_of(there.view(), 2 * i, 2));
  expect_the_cpus_batch({AdjustContrast{1.5}}, sources);
}

TEST_P(OnDevice, BadFilesAreSkippedOrMarked) {
  std::vector<std::vector<std::byte>> files;
  for (const Image& image : pictures(9, 60, 90)) files.push_back(encoded(kJpeg, image));
  files[0].clear();
  files[4].resize(files[4].size() / 2);  // This one fails once it has its place in a chunk.
  std::vector<Source> sources;
  sources.reserve(files.size());
  for (const auto& file : files) sources.emplace_back(std::span(file));
  const std::vector<Step> steps{Resize{{16, 16}}, ToTensor{}};
  expect_the_cpus_batch(steps, sources, {.on_error = OnError::kSkip});
  expect_the_cpus_batch(steps, sources, {.on_error = OnError::kMark});
  EXPECT_THAT([&] { return Pipeline(steps, {.device = name, .seed = 0}).batch(sources); },
              throws<DecodeError>("source 0"));
}

TEST_P(OnDevice, ThreadsShareADevice) {
  const std::vector<Image> images = pictures(12, 20, 120);
  std::vector<std::jthread> callers;
  callers.reserve(6);
  for (int side = 10; side < 16; ++side) {
    callers.emplace_back([&, side] {
      for (int round = 0; round < 4; ++round) {
        expect_the_cpus_batch({Resize{{side, side}}}, sources_of(images));
      }
    });
  }
}

TEST_P(OnDevice, LargeCopiesComeBackWhole) {
  Dice dice(1);
  const Image image = noise({4001, 3001, 3}, dice);
  const Image back = to_device(to_device(to_device(image, name), name), "cpu");
  EXPECT_TRUE(std::equal(image.data(), image.data() + image.shape().bytes(), back.data()));
}

TEST_P(OnDevice, AVeryLongRowIsMirrored) {
  Image image({1, (1 << 26) + 77});
  for (int64_t x = 0; x < image.shape().width; ++x) {
    image.data()[x] = static_cast<std::byte>(x % 251);
  }
  const Image result = flip(image, {}, name);
  EXPECT_TRUE(std::equal(result.data(), result.data() + image.shape().width,
                         std::reverse_iterator(image.data() + image.shape().width)));
}

TEST_P(OnDevice, TooLargeAResultIsRefusedAndHarmsNothing) {
  const Image image = pictures(1, 30, 50).front();
  const Pipeline huge({Pad{0, 1 << 21, 0, 1 << 21}}, {.device = name});
  EXPECT_THAT([&] { huge(image); }, throws<DeviceError>("largest allocation"));
  EXPECT_TRUE(same_pixels(flip(image, {}, name), flip(image)));
}

INSTANTIATE_TEST_SUITE_P(Every, OnDevice, testing::Values("opencl", "cuda"),
                         [](const auto& each) { return each.param; });

TEST(Devices, NamesAreChecked) {
  for (const char* name : {"gpu", "", "cuda:", "cuda:-1", "opencl:x", "opencl:0:0", "cpu:0"}) {
    EXPECT_THAT([&] { synchronize(name); }, throws<InvalidArgument>("cpu, cuda[:n] or opencl[:n]"))
        << name;
  }
  EXPECT_THROW(synchronize("opencl:999"), DeviceError);
  EXPECT_EQ(devices().front().name, "cpu");
}

}  // namespace
}  // namespace pixlane::test
