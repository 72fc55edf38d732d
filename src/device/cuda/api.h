// The parts of CUDA's driver API and of NVRTC that are used, declared here so that building needs
// no toolkit. tests/cpp/cuda_test.cpp compares every line with NVIDIA's headers.
#pragma once

#include <cstddef>
#include <cstdint>

#include "device/entry_points.h"

namespace pixlane::detail::cuda {

using Status = int;
using Handle = void*;
using Pointer = uint64_t;

inline constexpr Status kSuccess = 0;
inline constexpr Status kOutOfMemory = 2;
inline constexpr Status kNoDevice = 100;
inline constexpr Status kNotReady = 600;
inline constexpr Status kCaptureImplicit = 906;

inline constexpr int kMaxThreadsPerBlock = 1;
inline constexpr int kMaxSharedMemoryPerBlock = 8;
inline constexpr int kMultiprocessorCount = 16;
inline constexpr int kComputeCapabilityMajor = 75;
inline constexpr int kComputeCapabilityMinor = 76;

inline constexpr unsigned kStreamNonBlocking = 1;
inline constexpr unsigned kEventDisableTiming = 2;
inline constexpr int kCaptureModeRelaxed = 2;
inline constexpr int kCaptureStatusNone = 0;

// X(member, symbol, parameters...). A name without its _v2 is the old function of 32-bit sizes.
// cuEventElapsedTime_v2 is passed over because drivers before 12.8 lack it.
#define PIXLANE_CUDA_FUNCTIONS(X)                                                               \
  X(init, cuInit, unsigned)                                                                     \
  X(driver_version, cuDriverGetVersion, int*)                                                   \
  X(error_name, cuGetErrorName, Status, const char**)                                           \
  X(error_text, cuGetErrorString, Status, const char**)                                         \
  X(device_count, cuDeviceGetCount, int*)                                                       \
  X(device_get, cuDeviceGet, int*, int)                                                         \
  X(device_name, cuDeviceGetName, char*, int, int)                                              \
  X(device_attribute, cuDeviceGetAttribute, int*, int, int)                                     \
  X(device_memory, cuDeviceTotalMem_v2, size_t*, int)                                           \
  X(retain_context, cuDevicePrimaryCtxRetain, Handle*, int)                                     \
  X(push_context, cuCtxPushCurrent_v2, Handle)                                                  \
  X(pop_context, cuCtxPopCurrent_v2, Handle*)                                                   \
  X(exchange_capture_mode, cuThreadExchangeStreamCaptureMode, int*)                             \
  X(capture_status, cuStreamIsCapturing, Handle, int*)                                          \
  X(finish_context, cuCtxSynchronize)                                                           \
  X(allocate, cuMemAlloc_v2, Pointer*, size_t)                                                  \
  X(release, cuMemFree_v2, Pointer)                                                             \
  X(allocate_pinned, cuMemHostAlloc, void**, size_t, unsigned)                                  \
  X(release_pinned, cuMemFreeHost, void*)                                                       \
  X(upload, cuMemcpyHtoDAsync_v2, Pointer, const void*, size_t, Handle)                         \
  X(download, cuMemcpyDtoHAsync_v2, void*, Pointer, size_t, Handle)                             \
  X(copy, cuMemcpyDtoDAsync_v2, Pointer, Pointer, size_t, Handle)                               \
  X(fill, cuMemsetD8Async, Pointer, unsigned char, size_t, Handle)                              \
  X(create_stream, cuStreamCreate, Handle*, unsigned)                                           \
  X(follow, cuStreamWaitEvent, Handle, Handle, unsigned)                                        \
  X(finish_stream, cuStreamSynchronize, Handle)                                                 \
  X(create_event, cuEventCreate, Handle*, unsigned)                                             \
  X(destroy_event, cuEventDestroy_v2, Handle)                                                   \
  X(record, cuEventRecord, Handle, Handle)                                                      \
  X(query_event, cuEventQuery, Handle)                                                          \
  X(wait_for_event, cuEventSynchronize, Handle)                                                 \
  X(elapsed_time, cuEventElapsedTime, float*, Handle, Handle)                                   \
  X(load_module, cuModuleLoadData, Handle*, const void*)                                        \
  X(get_function, cuModuleGetFunction, Handle*, Handle, const char*)                            \
  X(launch, cuLaunchKernel, Handle, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, \
    unsigned, Handle, void**, void**)

// From driver 12.5 on.
#define PIXLANE_OPTIONAL_CUDA_FUNCTIONS(X) X(record_context, cuCtxRecordEvent, Handle, Handle)

#define PIXLANE_NVRTC_FUNCTIONS(X)                                                          \
  X(version, nvrtcVersion, int*, int*)                                                      \
  X(architecture_count, nvrtcGetNumSupportedArchs, int*)                                    \
  X(architectures, nvrtcGetSupportedArchs, int*)                                            \
  X(create, nvrtcCreateProgram, Handle*, const char*, const char*, int, const char* const*, \
    const char* const*)                                                                     \
  X(destroy, nvrtcDestroyProgram, Handle*)                                                  \
  X(compile, nvrtcCompileProgram, Handle, int, const char* const*)                          \
  X(log_size, nvrtcGetProgramLogSize, Handle, size_t*)                                      \
  X(log, nvrtcGetProgramLog, Handle, char*)                                                 \
  X(cubin_size, nvrtcGetCUBINSize, Handle, size_t*)                                         \
  X(cubin, nvrtcGetCUBIN, Handle, char*)                                                    \
  X(ptx_size, nvrtcGetPTXSize, Handle, size_t*)                                             \
  X(ptx, nvrtcGetPTX, Handle, char*)

// NOLINTBEGIN(bugprone-macro-parentheses): `member` is a name.
#define PIXLANE_DECLARE(member, symbol, ...) Status (*member)(__VA_ARGS__) = nullptr;
#define PIXLANE_REQUIRE(member, symbol, ...) require_function(library, #symbol, member);
#define PIXLANE_FIND(member, symbol, ...) library.find(#symbol, member);
// NOLINTEND(bugprone-macro-parentheses)

struct DriverApi {
  explicit DriverApi(const Library& library){
      PIXLANE_CUDA_FUNCTIONS(PIXLANE_REQUIRE)
          PIXLANE_OPTIONAL_CUDA_FUNCTIONS(PIXLANE_FIND)} PIXLANE_CUDA_FUNCTIONS(PIXLANE_DECLARE)
      PIXLANE_OPTIONAL_CUDA_FUNCTIONS(PIXLANE_DECLARE)
};

struct NvrtcApi {
  explicit NvrtcApi(const Library& library) {
    PIXLANE_NVRTC_FUNCTIONS(PIXLANE_REQUIRE)
    require_function(library, "nvrtcGetErrorString", error_text);
  }
  PIXLANE_NVRTC_FUNCTIONS(PIXLANE_DECLARE)
  const char* (*error_text)(Status) = nullptr;
};

#undef PIXLANE_DECLARE
#undef PIXLANE_REQUIRE
#undef PIXLANE_FIND

}  // namespace pixlane::detail::cuda
