#include "device/binding.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <utility>

#include "core/fail.h"
#include "core/views.h"
#include "pixlane/parameters.h"

namespace pixlane::detail {
namespace {

Argument float_for(const ValueType& type, double number) {
  if (type.bytes == 8) return std::bit_cast<uint64_t>(number);
  if (std::isfinite(number) && std::abs(number) > std::numeric_limits<float>::max()) {
    fail("it is {}, which a float cannot hold", number);
  }
  return std::bit_cast<uint32_t>(static_cast<float>(number));
}

Argument whole_for(const ValueType& type, std::integral auto number) {
  if (type.is_float) return float_for(type, static_cast<double>(number));
  const bool fits32 =
      type.is_signed ? std::in_range<int32_t>(number) : std::in_range<uint32_t>(number);
  const bool fits64 =
      type.is_signed ? std::in_range<int64_t>(number) : std::in_range<uint64_t>(number);
  if (!(type.bytes == 4 ? fits32 : fits64)) {
    fail("it is {}, which {} cannot hold", number, type.name);
  }
  if (type.bytes == 4) return static_cast<uint32_t>(number);
  return static_cast<uint64_t>(number);
}

Argument number_for(const ValueType& type, const auto& value) {
  if (const auto* number = std::get_if<int64_t>(&value)) return whole_for(type, *number);
  if (const auto* number = std::get_if<uint64_t>(&value)) return whole_for(type, *number);
  const auto* number = std::get_if<double>(&value);
  if (number == nullptr) fail("it is an array, but must be one {}", type.name);
  if (!type.is_float) fail("it is the float {}, but must be {}", *number, type.name);
  return float_for(type, *number);
}

}  // namespace

Binding::Binding(Device& device, std::span<const KernelParameter> parameters,
                 std::span<const KernelArgument> arguments)
    : device_(device) {
  if (arguments.size() != parameters.size()) {
    std::vector<std::string_view> names(parameters.size());
    std::ranges::transform(parameters, names.begin(), &KernelParameter::name);
    fail("it takes {} argument{} ({}), but was given {}", names.size(),
         names.size() == 1 ? "" : "s", fmt::join(names, ", "), arguments.size());
  }
  for (const KernelParameter& parameter : parameters) {
    const KernelArgument& given = arguments[arguments_.size()];
    try {
      arguments_.push_back(parameter.is_array ? array_for(parameter, given)
                                              : number_for(*parameter.type, given.value_));
    } catch (const InvalidArgument&) {
      rethrow_about(fmt::format("argument {}, {}", arguments_.size() + 1, parameter.name));
    }
  }
}

Argument Binding::array_for(const KernelParameter& parameter, const KernelArgument& given) {
  const auto& value = given.value_;
  const std::string_view wanted = word(parameter.type->dtype.value_or(DType{}));
  const auto* const writable = std::get_if<MutableImageView>(&value);
  const auto* const constant = std::get_if<ImageView>(&value);
  if (writable == nullptr && constant == nullptr) {
    fail("it is a number, but must be an array of {}", wanted);
  }
  const ImageView array = writable != nullptr ? ImageView(*writable) : *constant;
  if (device_of(array) != &device_) {
    fail("it is on {}, but the kernel is on {}; move it with to_device", name_of(device_of(array)),
         name_of(&device_));
  }
  if (array.shape.dtype != parameter.type->dtype) {
    fail("it is an array of {}, but must be of {}", word(array.shape.dtype), wanted);
  }
  if (!is_contiguous(array)) fail("it must be contiguous; to_device gives such a copy");
  if (writable == nullptr && !parameter.is_const) {
    fail("it is read-only, but the parameter is not a pointer to const");
  }
  return passed_.emplace_back(Passed{&parameter, array, place(parameter, array)}).argument;
}

Argument Binding::place(const KernelParameter& parameter, const ImageView& array) {
  const int64_t bytes = array.shape.bytes();
  for (const Passed& other : passed_) {
    const std::byte* const start = other.array.data;
    if (start == array.data && other.array.shape.bytes() == bytes) {
      for (Detour& detour : detours_) {
        detour.returns |= !parameter.is_const && Argument(detour.copy.buffer) == other.argument;
      }
      return other.argument;
    }
    // A copy's writes would be lost, so for every back end alike.
    if (std::max(start, array.data) <
            std::min(start + other.array.shape.bytes(), array.data + bytes) &&
        !(parameter.is_const && other.parameter->is_const)) {
      fail("it overlaps part of {}, and one of them may be written", other.parameter->name);
    }
  }
  used_.push_back(array.memory->shared_from_this());
  const Block& block = array.memory->block();
  if (block.buffer == nullptr || array.data == block.data || array.shape.bytes() == 0) {
    return block.pointer_to(array.data);
  }
  const Memory& copy = used_.emplace_back(device_.allocate(array.shape.bytes()));
  detours_.push_back(
      {address_of(array), copy->address(), array.shape.bytes(), !parameter.is_const});
  return copy->block().buffer;
}

void Binding::launch(Driver& driver, const Kernel& kernel, int64_t groups, int group_size) const {
  for (const Detour& each : detours_) {
    driver.copy(Stream::kCompute, each.array, each.copy, each.bytes);
  }
  driver.launch(Stream::kCompute, kernel, groups, group_size, arguments_);
  for (const Detour& each : detours_) {
    if (each.returns) driver.copy(Stream::kCompute, each.copy, each.array, each.bytes);
  }
}

}  // namespace pixlane::detail
