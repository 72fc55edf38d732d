// Accelerators. A device is named "cpu", "cuda[:n]" or "opencl[:n]".
//
// An `Image` or a view knows where its pixels are. A function's result lives where its input did,
// and a pipeline's on the pipeline's device. Calls may return while the device is still working;
// later calls are ordered after them.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "pixlane/image.h"

namespace pixlane {

struct DeviceInfo {
  std::string name;    ///< What to ask for it by, such as "cuda:0".
  std::string model;   ///< Its maker's name for it.
  std::string driver;  ///< The software that runs it, with versions.
  int64_t compute_units = 0;
  int64_t memory_bytes = 0;
  int64_t max_allocation_bytes = 0;  ///< The most that one image, or one stacked batch, may take.
  int64_t local_memory_bytes = 0;    ///< For one work-group. 0 for the CPU.
  int64_t max_group_size = 0;        ///< 0 for the CPU.
  /// Whether it rounds divisions correctly and keeps denormal numbers. One that does not refuses
  /// the steps whose bytes would differ.
  bool exact_floats = true;
  bool is_host_processor = false;  ///< Whether it is OpenCL on the processor that runs the program.
};

/// The devices that can be used, the CPU first. This starts the drivers, and a process that is
/// forked afterwards can use only the CPU.
std::vector<DeviceInfo> devices();

/// A contiguous copy of `image` on `device`, which may be "cpu".
Image to_device(const ImageView& image, std::string_view device);

/// Waits until `device` has finished all that Pixlane has asked of it.
void synchronize(std::string_view device);

/// Waits likewise, and hands back to the driver the memory that is being kept for reuse.
void release_memory(std::string_view device);

}  // namespace pixlane
