// From names to devices. A back end is started when one of its devices is first asked for.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "device/device.h"

namespace pixlane::detail {

/// Null for "cpu". Throws `InvalidArgument` for a name that no device could have, and `DeviceError`
/// if the device is absent.
Device* find_device(std::string_view name);
Device& find_device(Backend backend, int64_t index);

struct BackendReport {
  std::string_view name;
  std::vector<DeviceInfo> devices;
  std::string unavailable;  ///< Why it has no devices, and what to install.
};

/// The CPU, CUDA and OpenCL.
std::vector<BackendReport> report_backends();

/// Waits for every device that is open, whatever has gone wrong. A process must not end while a
/// driver's threads are at work.
void finish_devices() noexcept;

}  // namespace pixlane::detail
