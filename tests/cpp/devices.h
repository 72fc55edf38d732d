// The devices that tests run on.
#pragma once

#include <string>
#include <vector>

#include "device/device.h"

namespace pixlane::test {

struct Present {
  std::vector<detail::Device*> devices;
  std::string reason;  ///< Why there are none.
};

/// `backend` is "cuda" or "opencl". Of devices that are alike, only the first is listed.
Present devices_of(const std::string& backend);

/// Whether a processor stands in for the device, as with PoCL, Oclgrind and the CUDA test device.
/// Those are slow, so they get fewer cases. Null is the CPU itself, which gets them all.
bool is_simulated(const detail::Device* device);

}  // namespace pixlane::test
