// The parts of OpenCL 1.2 that are used.
#pragma once

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include <string>
#include <string_view>

#include "device/driver.h"
#include "device/entry_points.h"

namespace pixlane::detail::opencl {

#define PIXLANE_OPENCL_FUNCTIONS(X) \
  X(clGetPlatformIDs)               \
  X(clGetPlatformInfo)              \
  X(clGetDeviceIDs)                 \
  X(clGetDeviceInfo)                \
  X(clCreateContext)                \
  X(clCreateCommandQueue)           \
  X(clCreateBuffer)                 \
  X(clReleaseMemObject)             \
  X(clEnqueueMapBuffer)             \
  X(clEnqueueUnmapMemObject)        \
  X(clEnqueueWriteBuffer)           \
  X(clEnqueueReadBuffer)            \
  X(clEnqueueCopyBuffer)            \
  X(clEnqueueFillBuffer)            \
  X(clEnqueueNDRangeKernel)         \
  X(clEnqueueMarkerWithWaitList)    \
  X(clEnqueueBarrierWithWaitList)   \
  X(clFlush)                        \
  X(clFinish)                       \
  X(clGetEventInfo)                 \
  X(clGetEventProfilingInfo)        \
  X(clWaitForEvents)                \
  X(clReleaseEvent)                 \
  X(clCreateProgramWithSource)      \
  X(clCreateProgramWithBinary)      \
  X(clBuildProgram)                 \
  X(clGetProgramBuildInfo)          \
  X(clGetProgramInfo)               \
  X(clReleaseProgram)               \
  X(clCreateKernel)                 \
  X(clGetKernelWorkGroupInfo)       \
  X(clSetKernelArg)                 \
  X(clReleaseKernel)

struct Api {
  // NOLINTBEGIN(bugprone-macro-parentheses): `name` is a name.
#define PIXLANE_REQUIRE(name) require_function(library, #name, name);
#define PIXLANE_DECLARE(name) decltype(&::name) name = nullptr;
  // NOLINTEND(bugprone-macro-parentheses)
  explicit Api(const Library& library) { PIXLANE_OPENCL_FUNCTIONS(PIXLANE_REQUIRE) };
  PIXLANE_OPENCL_FUNCTIONS(PIXLANE_DECLARE)
#undef PIXLANE_REQUIRE
#undef PIXLANE_DECLARE
};

/// Throws a `DeviceError` that names the status, unless that is success.
void check_call(cl_int status, std::string_view who, const char* call);

/// Calls one of the `clGet...Info` functions for a string. `subject` is its leading arguments.
template <class Function, class... Subject>
std::string text_info(const char* call, Function function, Subject... subject) {
  size_t size = 0;
  check_call(function(subject..., 0, nullptr, &size), "opencl", call);
  std::string text(size, '\0');
  if (size > 0) check_call(function(subject..., size, text.data(), nullptr), "opencl", call);
  std::erase(text, '\0');
  return text;
}

/// The same, for a number.
template <class T, class Function, class... Subject>
T value_info(const char* call, Function function, Subject... subject) {
  T value{};
  check_call(function(subject..., sizeof(value), &value, nullptr), "opencl", call);
  return value;
}

std::unique_ptr<Driver> open_driver(const Api& api, cl_platform_id platform, cl_device_id device,
                                    const DeviceInfo& info);

}  // namespace pixlane::detail::opencl
