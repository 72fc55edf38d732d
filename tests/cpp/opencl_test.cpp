// What OpenCL's drivers for GPUs do and PoCL does not: lower limits for some kernels, and PTX.
#include <fmt/ranges.h>

#include <cstdlib>

#include "core/os/file.h"
#include "core/threads.h"
#include "device/job.h"
#include "device/opencl/api.h"
#include "devices.h"
#include "pipeline/call.h"
#include "stages/kernels.h"
#include "support.h"

namespace pixlane::test {
namespace {

using namespace detail;

const opencl::Api& real_api() {
  static const opencl::Api kApi{Library("libOpenCL.so.1")};
  return kApi;
}

/// Says that the kernel `resample_down` has a limit of `kMost`, whatever the driver says.
template <size_t kMost>
cl_int limited_info(cl_kernel kernel, cl_device_id device, cl_kernel_work_group_info which,
                    size_t size, void* value, size_t* written) {
  decltype(&clGetKernelInfo) kernel_info = nullptr;
  require_function(Library("libOpenCL.so.1"), "clGetKernelInfo", kernel_info);
  if (which == CL_KERNEL_WORK_GROUP_SIZE &&
      opencl::text_info("clGetKernelInfo", kernel_info, kernel, CL_KERNEL_FUNCTION_NAME) ==
          "resample_down") {
    *static_cast<size_t*>(value) = kMost;
    return CL_SUCCESS;
  }
  return real_api().clGetKernelWorkGroupInfo(kernel, device, which, size, value, written);
}

class LimitedKernel : public testing::Test {
 protected:
  void SetUp() override {
    const Present present = devices_of("opencl");
    if (present.devices.empty()) GTEST_SKIP() << present.reason;
    info_ = present.devices.front()->info();
    real_api().clGetPlatformIDs(1, &platform_, nullptr);
    real_api().clGetDeviceIDs(platform_, CL_DEVICE_TYPE_ALL, 1, &device_, nullptr);
    if (opencl::text_info("clGetDeviceInfo", real_api().clGetDeviceInfo, device_, CL_DEVICE_NAME)
            .find(info_.model) == std::string::npos) {
      GTEST_SKIP() << "opencl:0 is not the first platform's first device";
    }
  }

  /// Runs the limited kernel and another in one chunk.
  template <size_t kMost>
  void expect_the_cpus_bytes() const {
    opencl::Api api = real_api();
    api.clGetKernelWorkGroupInfo = limited_info<kMost>;
    static auto* const device =
        new Device(Backend::kOpencl, 0, info_, opencl::open_driver(api, platform_, device_, info_));
    Dice dice(kMost);
    const Image image = noise({150, 170, 3}, dice);
    const std::vector<Step> steps{Resize{{70, 90}}, ToTensor{}};
    const Image result = Call{steps, image.view(), device}.run(nullptr);
    EXPECT_TRUE(same_pixels(result, Pipeline(steps)(image)));
  }

 private:
  DeviceInfo info_;
  cl_platform_id platform_ = nullptr;
  cl_device_id device_ = nullptr;
};

TEST_F(LimitedKernel, RunsInGroupsOf128) { expect_the_cpus_bytes<192>(); }
TEST_F(LimitedKernel, RunsInGroupsOf64) { expect_the_cpus_bytes<64>(); }
TEST_F(LimitedKernel, IsRefusedBelowThat) {
  EXPECT_THAT([&] { expect_the_cpus_bytes<32>(); },
              throws<DeviceError>("resample_down in groups of 32 at most, but it needs 64"));
}

/// Runs a line of the shell, and says whether it succeeded.
bool succeeds(const std::string& command) {
  // NOLINTNEXTLINE(concurrency-mt-unsafe, bugprone-command-processor)
  return std::system(command.c_str()) == 0;
}

// NVIDIA's OpenCL compiler is a Clang that defines these macros and makes PTX.
TEST(NvidiasOpencl, ClangCompilesEveryVariantToPtx) {
  if (!succeeds("clang --print-targets 2>/dev/null | grep -q nvptx64")) {
    GTEST_SKIP() << "there is no Clang that makes PTX";
  }
  const std::vector<Variant> variants = all_variants();
  const TemporaryFolder folder;
  std::vector<std::string> ptx(variants.size());
  parallel_for(std::ssize(variants), 0, [&](int64_t i) {
    const std::string name = fmt::format("{}.cl", i);
    const std::filesystem::path file = folder / name;
    folder.put(name, variants[i].family->source());
    ASSERT_TRUE(succeeds(fmt::format(
        "clang -target nvptx64-nvidia-nvcl -cl-std=CL1.2 -D__OPENCL_VERSION__=120 "
        "-D__NV_CL_C_VERSION=120 -O0 -S {} -o '{}.ptx' '{}'",
        fmt::join(variants[i].defines(kLargestGroup), " "), file.string(), file.string())))
        << variants[i].name();
    ptx[i] = read_text(file.string() + ".ptx", 1 << 26);
  });
  EXPECT_THAT(ptx, testing::Contains(testing::HasSubstr("shf.r.wrap.b32 %r")));
  EXPECT_THAT(ptx, testing::Contains(testing::HasSubstr("prmt.b32 %r")));
}

}  // namespace
}  // namespace pixlane::test
