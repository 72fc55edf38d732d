// Finding the OpenCL devices that can run the kernels.
#include <algorithm>

#include "core/fail.h"
#include "core/text.h"
#include "device/job.h"
#include "device/opencl/api.h"

namespace pixlane::detail {
namespace {

using namespace opencl;

constexpr std::string_view kAdvice =
    "install your GPU's OpenCL driver, or pocl-opencl-icd to run on the CPU";

class Candidate {
 public:
  Candidate(const Api& api, cl_platform_id platform, cl_device_id device)
      : api_(api), platform_(platform), device_(device) {}

  [[nodiscard]] std::string model() const { return text(CL_DEVICE_NAME); }
  [[nodiscard]] bool is_gpu() const {
    return (value<cl_device_type>(CL_DEVICE_TYPE) & CL_DEVICE_TYPE_GPU) != 0;
  }

  /// What keeps it from running the kernels, or "".
  [[nodiscard]] std::string_view fault() const {
    if (value<cl_bool>(CL_DEVICE_AVAILABLE) == CL_FALSE) return "it is not available";
    if (value<cl_bool>(CL_DEVICE_COMPILER_AVAILABLE) == CL_FALSE) return "it has no compiler";
    const std::string version = text(CL_DEVICE_VERSION);
    if (version.starts_with("OpenCL 1.0") || version.starts_with("OpenCL 1.1")) {
      return "it is older than OpenCL 1.2";
    }
    if (value<cl_bool>(CL_DEVICE_ENDIAN_LITTLE) == CL_FALSE) return "it is big-endian";
    if (text(CL_DEVICE_PROFILE) != "FULL_PROFILE") return "it has only the embedded profile";
    if (max_group_size() < kSmallestGroup) return "its work-groups are too small";
    return "";
  }

  [[nodiscard]] Found found(size_t number) const {
    constexpr cl_device_fp_config kExact = CL_FP_DENORM | CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT;
    const DeviceInfo info{
        .name = fmt::format("opencl:{}", number),
        .model = model(),
        .driver = fmt::format(
            "{} {}",
            text_info("clGetPlatformInfo", api_.clGetPlatformInfo, platform_, CL_PLATFORM_NAME),
            text(CL_DRIVER_VERSION)),
        .compute_units = value<cl_uint>(CL_DEVICE_MAX_COMPUTE_UNITS),
        .memory_bytes = value<cl_long>(CL_DEVICE_GLOBAL_MEM_SIZE),
        .max_allocation_bytes = value<cl_long>(CL_DEVICE_MAX_MEM_ALLOC_SIZE),
        .local_memory_bytes = value<cl_long>(CL_DEVICE_LOCAL_MEM_SIZE),
        .max_group_size = max_group_size(),
        .exact_floats = (value<cl_device_fp_config>(CL_DEVICE_SINGLE_FP_CONFIG) & kExact) == kExact,
        .is_host_processor = (value<cl_device_type>(CL_DEVICE_TYPE) & CL_DEVICE_TYPE_CPU) != 0};
    return {info, [*this, info] { return open_driver(api_, platform_, device_, info); }};
  }

 private:
  [[nodiscard]] std::string text(cl_device_info which) const {
    return std::string(trim(text_info("clGetDeviceInfo", api_.clGetDeviceInfo, device_, which)));
  }
  template <class T>
  [[nodiscard]] T value(cl_device_info which) const {
    return value_info<T>("clGetDeviceInfo", api_.clGetDeviceInfo, device_, which);
  }

  /// Groups have one dimension, which has a limit of its own.
  [[nodiscard]] int64_t max_group_size() const {
    std::vector<size_t> sides(value<cl_uint>(CL_DEVICE_MAX_WORK_ITEM_DIMENSIONS));
    check_call(api_.clGetDeviceInfo(device_, CL_DEVICE_MAX_WORK_ITEM_SIZES,
                                    sides.size() * sizeof(size_t), sides.data(), nullptr),
               "opencl", "clGetDeviceInfo");
    return static_cast<int64_t>(
        std::min(sides.at(0), value<size_t>(CL_DEVICE_MAX_WORK_GROUP_SIZE)));
  }

  Api api_;
  cl_platform_id platform_;
  cl_device_id device_;
};

std::vector<Candidate> candidates_of(const Api& api, cl_platform_id platform) {
  cl_uint count = 0;
  const cl_int status = api.clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 0, nullptr, &count);
  if (status == CL_DEVICE_NOT_FOUND) return {};
  check_call(status, "opencl", "clGetDeviceIDs");
  std::vector<cl_device_id> devices(count);
  check_call(api.clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, count, devices.data(), nullptr),
             "opencl", "clGetDeviceIDs");
  std::vector<Candidate> candidates;
  candidates.reserve(count);
  for (cl_device_id device : devices) candidates.emplace_back(api, platform, device);
  return candidates;
}

}  // namespace

std::vector<Found> find_opencl_devices() {
  const Library library("libOpenCL.so.1");
  if (!library.loaded()) {
    fail<DeviceError>("OpenCL's loader was not found ({}); install ocl-icd-libopencl1, and {}",
                      library.failure(), kAdvice);
  }
  const Api api(library);
  cl_uint count = 0;
  if (api.clGetPlatformIDs(0, nullptr, &count) != CL_SUCCESS || count == 0) {
    fail<DeviceError>("there is no OpenCL platform; {}", kAdvice);
  }
  std::vector<cl_platform_id> platforms(count);
  check_call(api.clGetPlatformIDs(count, platforms.data(), nullptr), "opencl", "clGetPlatformIDs");

  std::vector<Candidate> usable;
  std::string faults;
  for (cl_platform_id platform : platforms) {
    try {
      for (const Candidate& candidate : candidates_of(api, platform)) {
        if (const std::string_view fault = candidate.fault(); !fault.empty()) {
          faults += fmt::format(" ({}: {})", candidate.model(), fault);
        } else {
          usable.push_back(candidate);
        }
      }
    } catch (const DeviceError& error) {  // One broken platform must not hide the others.
      faults += fmt::format(" ({})", error.what());
    }
  }
  if (usable.empty()) fail<DeviceError>("OpenCL has no usable device{}; {}", faults, kAdvice);
  std::vector<Found> found;
  found.reserve(usable.size());
  for (const bool gpus : {true, false}) {
    for (const Candidate& candidate : usable) {
      if (candidate.is_gpu() == gpus) found.push_back(candidate.found(found.size()));
    }
  }
  return found;
}

}  // namespace pixlane::detail
