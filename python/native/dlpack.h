// Exchanging tensors on devices with other libraries, by DLPack and its stream protocol.
#pragma once

#include <optional>
#include <string_view>
#include <utility>

#include "device_array.h"

namespace pixlane::python {

/// The tensor, if `object` has `__dlpack__` and is on a device. Its library's work so far is
/// ordered before ours. `ordered` is None, or a set that one call's imports share, to save doing
/// that for each.
std::optional<DeviceArray> import_tensor(nb::handle object, const Purpose& purpose,
                                         nb::handle ordered = nb::none());

std::pair<int, int> dlpack_device(const DeviceArray& array);

/// A capsule for a library that will use the array on `stream`.
nb::object export_tensor(const DeviceArray& array, std::optional<intptr_t> stream,
                         nb::handle max_version);

}  // namespace pixlane::python
