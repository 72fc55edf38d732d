// Memory for a batch's results, on the host or on a device.
#pragma once

#include <memory>

#include "core/function_ref.h"
#include "device/memory.h"

namespace pixlane::detail {

/// Room for results of one shape, one after another.
class Stack {
 public:
  Stack() = default;
  /// Throws `LimitError`, or on a device `DeviceError`, if they do not fit.
  Stack(const Shape& shape, size_t count, Device* device);
  /// Borrows the caller's memory.
  explicit Stack(const MutableImageView& first)
      : shape_(first.shape),
        pixels_(std::shared_ptr<std::byte>(), first.data),
        memory_(first.memory) {}

  [[nodiscard]] bool takes(const Shape& shape) const { return pixels_ && shape == shape_; }
  [[nodiscard]] Image slot(size_t index) const {
    return {{pixels_, pixels_.get() + index * shape_.bytes()}, shape_, memory_};
  }

 private:
  Shape shape_;
  std::shared_ptr<std::byte> pixels_;
  const DeviceMemory* memory_ = nullptr;
};

/// Room for results of any shapes. On a device they share blocks, since allocating is slow there,
/// and since an OpenCL launch writes to one buffer.
class Slabs {
 public:
  /// `count` is how many results are expected. It decides only the sizes of the blocks.
  Slabs(Device* device, size_t count) : device_(device), left_(static_cast<int64_t>(count)) {}
  /// While there is no room, it calls `make_room` until that returns false.
  Image take(const Shape& shape, FunctionRef<bool()> make_room);

 private:
  Device* device_;
  int64_t left_;
  Memory slab_;
  int64_t used_ = 0;
};

}  // namespace pixlane::detail
