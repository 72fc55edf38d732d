#include "dlpack.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>

#include "core/fail.h"
#include "device/registry.h"
#include "interpreter.h"

namespace pixlane::python {

using namespace detail;
using namespace nb::literals;

namespace {

constexpr intptr_t kNoOrdering = -1;
constexpr intptr_t kLegacyDefaultStream = 1;

/// Null for the host's memory.
Device* device_of_tensor(nb::handle object, std::string_view name) {
  if (!nb::hasattr(object, "__dlpack_device__")) return nullptr;
  const nb::object place = object.attr("__dlpack_device__")();
  const int type = nb::cast<int>(nb::int_(place[0]));
  if (type == nb::device::cpu::value || type == nb::device::cuda_host::value) return nullptr;
  const auto index = nb::cast<int64_t>(place[1]);
  if (type == nb::device::opencl::value) return &find_device(Backend::kOpencl, index);
  if (type == nb::device::cuda::value || type == nb::device::cuda_managed::value) {
    return &find_device(Backend::kCuda, index);
  }
  fail<DeviceError>(
      "{} is on a device of DLPack type {}, which Pixlane cannot use; move it to the CPU", name,
      type);
}

}  // namespace

std::optional<DeviceArray> import_tensor(nb::handle object, const Purpose& purpose,
                                         nb::handle ordered) {
  Device* const device = device_of_tensor(object, purpose.name);
  if (device == nullptr) return std::nullopt;
  const nb::object capsule = package_attribute("pixlane._arrays", "device_capsule")(
      object, device->dlpack_stream(), ordered);
  const auto tensor = std::make_shared<nb::ndarray<nb::ro>>();
  if (nb::ndarray<> changeable;
      purpose.writable && nb::try_cast(capsule, changeable, /*convert=*/false)) {
    *tensor = nb::ndarray<nb::ro>(changeable);
  } else if (purpose.writable || !nb::try_cast(capsule, *tensor, /*convert=*/false)) {
    fail("{} is not a {}DLPack tensor", purpose.name, purpose.writable ? "writable " : "valid ");
  }
  std::optional<Axes> axes = Axes::of(*tensor);
  if (!axes || !axes->suits(purpose)) fail_for_dtype(object, purpose);

  Memory memory;
  if (device->backend() == Backend::kCuda) {
    const Block block{nullptr, const_cast<std::byte*>(axes->data)};
    memory = std::make_shared<const DeviceMemory>(*device, block, Sharing::kLent, tensor);
  } else {
    memory = device->find_shared(tensor->data_handle());
    if (!memory) {
      fail<DeviceError>("{} is in another OpenCL context than Pixlane's; move it to the CPU",
                        purpose.name);
    }
    axes->data = memory->data() + tensor->byte_offset();
  }
  axes->memory = memory.get();
  return DeviceArray{memory, *axes};
}

std::pair<int, int> dlpack_device(const DeviceArray& array) {
  const Device& device = array.memory->device();
  return {device.backend() == Backend::kCuda ? nb::device::cuda::value : nb::device::opencl::value,
          device.index()};
}

nb::object export_tensor(const DeviceArray& array, std::optional<intptr_t> stream,
                         nb::handle max_version) {
  const intptr_t number = stream.value_or(0);
  std::optional<intptr_t> follower;
  if (number != kNoOrdering) follower = number == 0 ? kLegacyDefaultStream : number;
  without_gil([&] { array.memory->device().share(array.memory, follower); });

  const Axes& axes = array.axes;
  std::array<size_t, kMostAxes> lengths{};
  std::ranges::copy(axes.lengths, lengths.begin());
  // OpenCL has a handle and an offset. CUDA's libraries expect the offset to be 0.
  const Address address = array.memory->block().address_of(axes.data);
  const bool has_handle = address.buffer != nullptr;
  const nb::capsule owner(new Memory(array.memory),
                          [](void* held) noexcept { delete static_cast<Memory*>(held); });
  const auto [type, index] = dlpack_device(array);
  const nb::ndarray<nb::array_api> tensor(
      has_handle ? address.buffer : const_cast<std::byte*>(axes.data), axes.count, lengths.data(),
      owner, nullptr, dlpack_type(axes.dtype, axes.is_bool), type, index, 'C',
      has_handle ? address.offset : 0);
  return nb::cast(tensor).attr("__dlpack__")("max_version"_a = max_version);
}

}  // namespace pixlane::python
