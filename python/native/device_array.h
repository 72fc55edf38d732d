// pixlane.DeviceArray, and moving whole arrays between the host and devices.
#pragma once

#include "axes.h"
#include "device/memory.h"

namespace pixlane::python {

/// Those that users get are contiguous.
struct DeviceArray {
  detail::Memory memory;
  Axes axes;
};

void bind_devices(nb::module_& module);

}  // namespace pixlane::python
