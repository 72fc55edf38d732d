// What only the test device can show: work that is late, memory that is short, and calls that fail.
#include <dlfcn.h>

#include "../fake_cuda/control.h"
#include "core/views.h"
#include "device/registry.h"
#include "device/transfer.h"
#include "devices.h"
#include "support.h"

namespace pixlane::test {
namespace {

using namespace detail;

constexpr int kOutOfMemory = 2;
constexpr int kIllegalAddress = 700;

class FakeCuda : public testing::Test {
 protected:
  void SetUp() override {
    void* const library = dlopen("libcuda.so.1", RTLD_NOW);
    if (library == nullptr || dlsym(library, "fake_cuda_fail") == nullptr) {
      GTEST_SKIP() << "the test device is not on LD_LIBRARY_PATH";
    }
    fail_after = reinterpret_cast<decltype(fail_after)>(dlsym(library, "fake_cuda_fail"));
    leave_memory =
        reinterpret_cast<decltype(leave_memory)>(dlsym(library, "fake_cuda_leave_memory"));
    count = reinterpret_cast<decltype(count)>(dlsym(library, "fake_cuda_count"));
  }

  /// `samples` different pictures of one size.
  void make_pictures(int samples, int64_t side) {
    Dice dice(1);
    const Image all = noise({side + samples, side, 3}, dice);
    for (int i = 0; i < samples; ++i) {
      images.push_back(crop(all, {i, 0, side, side}));
      sources.emplace_back(images.back().view());
    }
  }

  /// Runs a batch on the device into the host's memory, which takes all three streams.
  void expect_right_batch(const std::vector<Step>& steps, int threads) const {
    const Batch expected = Pipeline(steps, {.seed = 0}).batch(sources);
    const Shape shape = expected.images.front().shape();
    std::vector<std::byte> out(shape.bytes() * sources.size());
    std::ignore = Pipeline(steps, {.device = "cuda", .threads = threads, .seed = 0})
                      .batch(sources, {.out = BatchView{{out.data(), shape}, sources.size()}});
    EXPECT_TRUE(std::equal(out.begin(), out.end(), expected.images.front().data()));
  }

  decltype(&fake_cuda_fail) fail_after = nullptr;
  decltype(&fake_cuda_leave_memory) leave_memory = nullptr;
  decltype(&fake_cuda_count) count = nullptr;
  std::vector<Image> images;
  std::vector<Source> sources;
};

TEST_F(FakeCuda, NothingIsReusedWhileWorkIsLate) {
  make_pictures(20, 64);
  std::vector<Image> results;
  results.reserve(images.size());
  // Every input and intermediate is dropped at once, long before the device gets to it.
  for (const Image& image : images) results.push_back(flip(resize(to_device(image, "cuda"), {40})));
  for (size_t i = 0; i < images.size(); ++i) {
    EXPECT_TRUE(same_pixels(to_device(results[i], "cpu"), flip(resize(images[i], {40})))) << i;
  }
}

TEST_F(FakeCuda, AHostInputMayChangeOnceTheCallReturns) {
  make_pictures(1, 64);
  const Image expected = flip(images[0]);
  const Image result = Pipeline({Flip{}}, {.device = "cuda"})(images[0]);
  std::fill_n(images[0].data(), images[0].shape().bytes(), std::byte{0});
  EXPECT_TRUE(same_pixels(to_device(result, "cpu"), expected));
}

TEST_F(FakeCuda, UploadsAreQueuedBesideEarlierKernels) {
  make_pictures(24, 1000);
  expect_right_batch({Flip{}}, 1);
  const int64_t chunks = count("launches");
  EXPECT_GE(chunks, 5);
  EXPECT_EQ(count("overlaps"), 2 * (chunks - 1));  // A chunk uploads its jobs and its pixels.
}

TEST_F(FakeCuda, ASteadyLoadStopsAllocating) {
  make_pictures(8, 100);
  // With more threads, how the samples fall into chunks varies, and a rare split needs a new block.
  const Pipeline pipeline({Resize{50}}, {.device = "cuda", .threads = 1});
  const auto run = [&](int rounds) {
    for (int round = 0; round < rounds; ++round) std::ignore = pipeline.batch(sources);
    return count("allocations");
  };
  const int64_t warm = run(6);
  EXPECT_EQ(run(20), warm);
  synchronize("cuda");
  EXPECT_EQ(count("events"), 0);
}

TEST_F(FakeCuda, ABatchIsSplitToFitMemory) {
  make_pictures(16, 500);
  leave_memory(3 << 20);  // A sample takes 1.5 MB, and the batch 24 MB.
  for (const int threads : {1, 4}) expect_right_batch({Flip{}}, threads);
  EXPECT_GE(count("launches"), 16);
}

TEST_F(FakeCuda, ChunksMakeWayForResultsOfDifferentSizes) {
  Dice dice(1);
  int64_t bytes = 0;
  for (int i = 0; i < 40; ++i) {
    images.push_back(noise({dice.between(200, 300), dice.between(500, 700), 3}, dice));
    sources.emplace_back(images.back().view());
    bytes += images.back().shape().bytes();
  }
  for (const int spare : {5, 8, 12}) {
    release_memory("cuda");
    leave_memory(bytes + (spare << 20));
    const Batch batch =
        Pipeline({Flip{}}, {.device = "cuda", .threads = spare % 4 + 1}).batch(sources);
    EXPECT_TRUE(same_pixels(to_device(batch.images.back(), "cpu"), flip(images.back())));
  }
}

TEST_F(FakeCuda, AChunkWhoseTablesDoNotFitGoesInParts) {
  Dice dice(1);
  for (int i = 0; i < 40; ++i) {
    images.push_back(noise({2, 100 + i, 1}, dice));
    sources.emplace_back(images.back().view());
  }
  // The chunk gets three areas of 4 MB, and then there is no room for all its tables.
  leave_memory(13 << 20);
  expect_right_batch({Resize{{1, 900}, Filter::kBicubic}}, 1);
  EXPECT_GT(count("launches"), 2);
}

TEST_F(FakeCuda, FreeingCallsNoDriverUntilMemoryIsReleased) {
  Device& device = *find_device("cuda");
  leave_memory(200 << 20);
  {
    const Memory large = device.allocate(200 << 20);  // More than the pool keeps.
    fail_after(0, kIllegalAddress, false);
  }
  EXPECT_EQ(count("failures"), 0);
  fail_after(0, 0, false);
  EXPECT_THROW(find_device("cuda:1")->allocate(1 << 20),
               DeviceError);  // The two share their memory.
  release_memory("cuda");
  EXPECT_NE(find_device("cuda:1")->allocate(200 << 20), nullptr);
}

TEST_F(FakeCuda, RunningOutOfMemoryIsAnErrorThatPasses) {
  make_pictures(4, 500);
  leave_memory(1 << 20);
  for (const int threads : {1, 4}) {
    EXPECT_THAT([&] { expect_right_batch({Flip{}}, threads); },
                throws<DeviceError>("out of memory"));
  }
  // It is not one sample's fault, so it is not skipped.
  EXPECT_THROW(
      std::ignore =
          Pipeline({Flip{}}, {.device = "cuda"}).batch(sources, {.on_error = OnError::kSkip}),
      DeviceError);
  leave_memory(100 << 20);
  expect_right_batch({Flip{}}, 4);
}

TEST_F(FakeCuda, IdleBlocksMakeWayForOthers) {
  leave_memory(10 << 20);
  Device& device = *find_device("cuda");
  for (const int64_t megabytes : {9, 2, 10, 1, 7}) {
    EXPECT_NE(device.allocate(megabytes << 20), nullptr);
  }
}

TEST_F(FakeCuda, AnyCallMayFail) {
  make_pictures(3, 40);
  const std::vector<Step> steps{Resize{20}, ToTensor{}};
  for (const int status : {kIllegalAddress, kOutOfMemory}) {
    for (const bool lost : {false, true}) {
      int errors = 0;
      for (int calls = 0;; ++calls) {
        const int64_t failures = count("failures");
        fail_after(calls, status, lost);
        try {
          expect_right_batch(steps, 2);  // Without an error, the bytes must be right.
          EXPECT_TRUE(
              same_pixels(to_device(flip(to_device(images[0], "cuda")), "cpu"), flip(images[0])));
        } catch (const DeviceError& error) {
          EXPECT_THAT(error.what(), testing::HasSubstr("cuda:0"));
          ++errors;
        }
        fail_after(0, 0, false);
        if (count("failures") == failures) break;
        expect_right_batch(steps, 2);
      }
      EXPECT_GT(errors, 15);
    }
  }
}

TEST_F(FakeCuda, ALostDeviceLeavesTheOthersUsable) {
  make_pictures(1, 40);
  {
    const Image there = flip(to_device(images[0], "cuda"));
    fail_after(0, kIllegalAddress, true);
    for (int attempt = 0; attempt < 3; ++attempt) {
      EXPECT_THAT([&] { to_device(there, "cpu"); },
                  throws<DeviceError>("CUDA_ERROR_ILLEGAL_ADDRESS"));
    }
  }
  EXPECT_TRUE(same_pixels(flip(flip(images[0])), images[0]));
  fail_after(0, 0, false);
}

TEST_F(FakeCuda, ImagesPassBetweenDevices) {
  make_pictures(1, 40);
  const Image second = to_device(images[0], "cuda:1");
  const Image result = flip(second, {}, "cuda:0");
  EXPECT_EQ(result.device(), "cuda:1");
  EXPECT_TRUE(same_pixels(to_device(to_device(result, "cuda:0"), "cpu"), flip(images[0])));
}

}  // namespace
}  // namespace pixlane::test
