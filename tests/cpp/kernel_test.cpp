// Users' kernels, on every device.
#include "conformance.h"
#include "core/views.h"
#include "devices.h"

namespace pixlane::test {
namespace {

using namespace detail;

constexpr const char* kSource = R"(
typedef int64_t wide;
CONSTANT float kOnes[2] = {1, 1};
KERNEL scale(const GLOBAL float* RESTRICT in, GLOBAL float* out, float gain, wide offset, int n) {
  if (global_index() < n) out[global_index()] = gain * kOnes[n & 1] * in[global_index()] + (float)(offset >> 32);
}

KERNEL count_bright(const GLOBAL uint8_t* pixels, uint32_t n, GLOBAL uint32_t* total) {
  LOCAL_ARRAY uint32_t count[1];
  if (thread_index() == 0) count[0] = 0;
  group_barrier();
  if (global_index() < n && pixels[global_index()] > LEVEL) add_to_local(count, 1);
  group_barrier();
  if (thread_index() == 0) add_to_global(total, count[0]);
}
)";

class UsersKernels : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    const Present present = devices_of(GetParam());
    if (present.devices.empty()) GTEST_SKIP() << present.reason;
    device = present.devices.front()->info().name;
  }

  [[nodiscard]] DeviceKernel compile(std::string_view name, int group_size = 64) const {
    return {kSource, name, device, {group_size, {{"LEVEL", "100"}}}};
  }

  std::string device;
};

TEST_P(UsersKernels, TakeNumbersAndPartsOfArrays) {
  const std::vector<float> values{1, 2, 3, 4, 5, 6};
  const Image in = to_device({values.data(), {3, 2, 1, DType::kFloat32}}, device);
  Image out = zeros(in.shape(), device);
  compile("scale").launch(
      2, {rows_of(in.view(), 2, 1), rows_of(out.mutable_view(), 1, 1), 0.5, int64_t{7} << 32, 2});
  const std::vector<float> expected{0, 0, 9.5, 10, 0, 0};
  EXPECT_TRUE(same_pixels(to_device(out, "cpu"), {expected.data(), in.shape()}));
}

TEST_P(UsersKernels, ShareLocalMemoryAndAreTimed) {
  Dice dice(1);
  const Image image = noise({30, 37, 1}, dice);
  const Image pixels = to_device(image, device);
  Image total = zeros({1, 1, 1, DType::kUint32}, device);
  const DeviceKernel kernel = compile("count_bright", 48);
  kernel.launch(1110, {pixels, 1110, total});
  EXPECT_GT(kernel.time(1110, {pixels, 1110, total}, 2), 0);
  kernel.launch(0, {pixels, 1110, total});
  const auto bright = std::ranges::count_if(bytes_of(image), [](int value) { return value > 100; });
  EXPECT_EQ(value_at<uint32_t>(to_device(total, "cpu"), 0, 0, 0), 3 * bright);
}

TEST_P(UsersKernels, RefuseWhatIsConstOrHasGaps) {
  const DeviceKernel kernel = compile("scale");
  Image array = zeros({4, 4, 1, DType::kFloat32}, device);
  EXPECT_THAT([&] { kernel.launch(1, {array, array.view(), 1, 0, 1}); },
              throws<InvalidArgument>("scale: argument 2, out: it is read-only"));
  const ImageView column = cut_view(array.view(), {{0, 0, 4, 1}});
  EXPECT_THAT([&] { kernel.launch(1, {column, array, 1, 0, 1}); },
              throws<InvalidArgument>("argument 1, in: it must be contiguous"));
}

TEST_P(UsersKernels, NameTheLineThatDoesNotCompile) {
  EXPECT_THAT([&] { DeviceKernel(kSource, "scale", device, {.file = "mine.cl"}); },
              throws<InvalidArgument>("mine.cl: line 12: if (global_index() < n && pixels["));
}

INSTANTIATE_TEST_SUITE_P(On, UsersKernels, testing::Values("cuda", "opencl"),
                         [](const auto& each) { return each.param; });

}  // namespace
}  // namespace pixlane::test
