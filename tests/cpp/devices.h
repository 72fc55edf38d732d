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

}  // namespace pixlane::test
