// The CUDA back end against NVIDIA's own headers, stub library and compiler. None needs a GPU.
#include <fmt/ranges.h>

#include <optional>

#include "core/os/file.h"
#include "core/threads.h"
#include "device/cache.h"
#include "device/cuda/api.h"
#include "device/cuda/nvrtc.h"
#include "device/job.h"
#include "stages/kernels.h"
#include "stages/point/kernels.h"
#include "support.h"

namespace pixlane::test {
namespace {

using namespace detail;
using namespace detail::cuda;

TEST(Nvidia, EverySymbolIsInTheStubLibrary) {
  const Library stub(PIXLANE_CUDA_STUB);
  if (!stub.loaded()) {
    GTEST_SKIP() << "there is no CUDA toolkit, which has the driver's stub library";
  }
  EXPECT_NE(DriverApi(stub).record_context, nullptr);
  void (*absent)() = nullptr;
  EXPECT_THAT([&] { require_function(stub, "cuMemAlloc_v9", absent); },
              throws<DeviceError>("cuMemAlloc_v9"));
}

class RealNvrtc : public testing::Test {
 protected:
  void SetUp() override {
    try {
      found_.push_back(Nvrtc::find(13));
    } catch (const DeviceError& error) {
      GTEST_SKIP() << error.what();
    }
  }

  [[nodiscard]] const Nvrtc& nvrtc() const { return found_.front(); }

  [[nodiscard]] Nvrtc::Compiled compile(const std::string& source, int architecture,
                                        std::vector<std::string> options = {}) const {
    for (const std::string& option : nvrtc().options_for(architecture)) options.push_back(option);
    options.emplace_back("--ptxas-options=-v");
    return nvrtc().compile(source, options);
  }

  /// Returns NVRTC's report on a variant. Compiling them all takes minutes, so the report is cached
  /// with the kernels, under everything that it depends on.
  [[nodiscard]] std::string report_on(const Variant& variant, int architecture) const {
    const std::string source = variant.family->source();
    const std::vector<std::string> defines = variant.defines(kLargestGroup);
    const CacheEntry cached(cache_folder(), "report",
                            fmt::format("{}\n{}\n{}\n{}", nvrtc().version(),
                                        nvrtc().options_for(architecture), defines, source));
    if (const std::optional<std::string> log = cached.read()) return *log;
    const auto [binary, log] = compile(source, architecture, defines);
    const bool is_machine_code = binary.starts_with("\177ELF");
    EXPECT_TRUE(is_machine_code) << variant.name();
    if (is_machine_code) cached.write(log);
    return log;
  }

  void expect_every_variant_in_registers(int architecture) const {
    const std::vector<Variant> variants = all_variants();
    parallel_for(std::ssize(variants), 0, [&](int64_t i) {
      const Variant& variant = variants[i];
      const std::string log = report_on(variant, architecture);
      EXPECT_TRUE(stays_in_registers(log)) << variant.name() << "\n" << log;
      EXPECT_THAT(log, testing::Not(testing::HasSubstr("warning"))) << variant.name();
    });
  }

  static bool stays_in_registers(const std::string& log) {
    return testing::Value(log, testing::HasSubstr(" bytes stack frame, ")) &&
           !testing::Value(log, testing::ContainsRegex("[1-9][0-9]* bytes (stack frame|spill)"));
  }

 private:
  std::vector<Nvrtc> found_;
};

TEST_F(RealNvrtc, NoVariantSpillsOnSm75) { expect_every_variant_in_registers(75); }
TEST_F(RealNvrtc, NoVariantSpillsOnSm90) { expect_every_variant_in_registers(90); }
TEST_F(RealNvrtc, NoVariantSpillsOnSm120) { expect_every_variant_in_registers(120); }

TEST_F(RealNvrtc, AnArrayOutsideRegistersIsNoticed) {
  const std::string source = R"(extern "C" __global__ void k(int* p) {
    int held[64];
    for (int i = 0; i < 64; ++i) held[i] = p[i];
    for (int i = 0; i < p[65]; ++i) held[p[i]] += i;
    p[0] = held[p[64]];
  })";
  EXPECT_FALSE(stays_in_registers(compile(source, 90).log));
}

TEST_F(RealNvrtc, ANewerCardGetsPtxWithNothingFused) {
  const Variant variant = point_kernels().tensor.variant({4, 3});
  const std::string ptx =
      compile(variant.family->source(), 990, variant.defines(kLargestGroup)).binary;
  EXPECT_THAT(ptx, testing::HasSubstr(".entry tensor("));
  EXPECT_THAT(ptx, testing::HasSubstr("div.rn.f32"));
  EXPECT_THAT(ptx,
              testing::Not(testing::ContainsRegex("fma\\.|\\.approx|\\.ftz|(mul|add|sub)\\.f32")));
}

TEST_F(RealNvrtc, TheExamplesKernelAndTheDialectsConstantsCompile) {
  const std::filesystem::path folder = PIXLANE_SOURCE_DIR "/examples/sinoatrial_node";
  if (!std::filesystem::exists(folder)) GTEST_SKIP() << "the source is not here";
  const std::string source =
      dialect_source() + read_text(folder / "cell.h", 1 << 20) +
      read_text(folder / "strand.cl", 1 << 20) +
      "CONSTANT float kTable[2] = {FLT_MAX, M_PI};\n"
      "KERNEL k(GLOBAL float* x, int i) { x[0] = i < INT_MAX ? kTable[i] + NAN : INFINITY; }";
  EXPECT_THAT(compile(source, 90, {"-DGROUP_SIZE=128", "-DHALO=8", "-DTISSUE=false"}).log,
              testing::Not(testing::ContainsRegex("[1-9][0-9]* bytes spill")));
}

TEST_F(RealNvrtc, FaultsAreNamed) {
  EXPECT_THAT([&] { return nvrtc().options_for(35); }, throws<DeviceError>("3.5, is too old"));
  EXPECT_THAT([&] { return compile("#line 7 \"mine.cl\"\nnonsense", 90); },
              throws<DeviceError>("mine.cl(7)"));
}

}  // namespace
}  // namespace pixlane::test

#if __has_include(<cuda.h>) && __has_include(<nvrtc.h>)
#include <cuda.h>
#include <nvrtc.h>

namespace pixlane::test {
namespace {

/// Whether values of the two types are passed alike, and if they point, point to such values.
template <class Ours, class Theirs>
constexpr bool alike() {
  if constexpr (std::is_same_v<Ours, void*>) {
    return std::is_pointer_v<Theirs>;
  } else if constexpr (std::is_pointer_v<Ours> && std::is_pointer_v<Theirs>) {
    return alike<std::remove_cv_t<std::remove_pointer_t<Ours>>,
                 std::remove_cv_t<std::remove_pointer_t<Theirs>>>();
  } else if constexpr (std::is_void_v<Ours> || std::is_void_v<Theirs>) {
    return std::is_same_v<Ours, Theirs>;
  } else {
    return sizeof(Ours) == sizeof(Theirs) && std::is_pointer_v<Ours> == std::is_pointer_v<Theirs> &&
           std::is_floating_point_v<Ours> == std::is_floating_point_v<Theirs>;
  }
}

template <class... Ours, class Result, class... Theirs>
constexpr bool same_call(Status (* /*ours*/)(Ours...), Result (* /*theirs*/)(Theirs...)) {
  return alike<Status, Result>() && (alike<Ours, Theirs>() && ...);
}

// The header renames each old function to its current version, so a name that it would change is an
// old one. The exception is explained in api.h.
#undef cuEventElapsedTime
// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" decltype(::cuEventElapsedTime_v2) cuEventElapsedTime;
#define PIXLANE_TEXT(symbol) #symbol
#define PIXLANE_COMPARE(member, symbol, ...)                             \
  static_assert(same_call(static_cast<Status (*)(__VA_ARGS__)>(nullptr), \
                          static_cast<decltype(&(symbol))>(nullptr)));   \
  EXPECT_STREQ(#symbol, PIXLANE_TEXT(symbol));

TEST(Nvidia, DeclarationsAgreeWithTheHeaders) {
  PIXLANE_CUDA_FUNCTIONS(PIXLANE_COMPARE)
  PIXLANE_OPTIONAL_CUDA_FUNCTIONS(PIXLANE_COMPARE)
  PIXLANE_NVRTC_FUNCTIONS(PIXLANE_COMPARE)
  EXPECT_THAT(
      (std::array<int, 11>{kSuccess, kOutOfMemory, kNoDevice, kNotReady, kMaxThreadsPerBlock,
                           kMaxSharedMemoryPerBlock, kMultiprocessorCount, kComputeCapabilityMajor,
                           kComputeCapabilityMinor, kStreamNonBlocking, kEventDisableTiming}),
      testing::ElementsAre(CUDA_SUCCESS, CUDA_ERROR_OUT_OF_MEMORY, CUDA_ERROR_NO_DEVICE,
                           CUDA_ERROR_NOT_READY, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK,
                           CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK,
                           CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT,
                           CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR,
                           CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, CU_STREAM_NON_BLOCKING,
                           CU_EVENT_DISABLE_TIMING));
  EXPECT_THAT((std::array{kCaptureImplicit, kCaptureModeRelaxed, kCaptureStatusNone}),
              testing::ElementsAre(CUDA_ERROR_STREAM_CAPTURE_IMPLICIT,
                                   CU_STREAM_CAPTURE_MODE_RELAXED, CU_STREAM_CAPTURE_STATUS_NONE));
}

}  // namespace
}  // namespace pixlane::test
#else
TEST(Nvidia, DeclarationsAgreeWithTheHeaders) { GTEST_SKIP() << "NVIDIA's headers were not found"; }
#endif
