// Owning a device's memory.
#pragma once

#include <atomic>
#include <memory>

#include "device/driver.h"

namespace pixlane::detail {

class BlockPool;
class Device;

/// Who else may touch a block.
enum class Sharing : uint8_t {
  kPrivate,
  /// Another library's, for one call. It has put its earlier work ahead of the compute stream.
  kLent,
  /// Another library may use it at any time.
  kShared,
};

/// A block of a device's memory, or of its pinned memory. Work that is under way holds on to the
/// blocks that it uses, so by the time one is destroyed it is free for reuse.
class DeviceMemory : public std::enable_shared_from_this<DeviceMemory> {
 public:
  /// The block returns to `pool`.
  DeviceMemory(Device& device, const Block& block, BlockPool& pool)
      : device_(device), block_(block), pool_(&pool) {}
  /// The block is someone else's, and lasts as long as `owner`.
  DeviceMemory(Device& device, const Block& block, Sharing sharing, std::shared_ptr<void> owner)
      : device_(device), block_(block), owner_(std::move(owner)), sharing_(sharing) {}
  ~DeviceMemory();
  DeviceMemory(const DeviceMemory&) = delete;
  DeviceMemory& operator=(const DeviceMemory&) = delete;

  [[nodiscard]] Device& device() const { return device_; }
  [[nodiscard]] const Block& block() const { return block_; }
  [[nodiscard]] std::byte* data() const { return block_.data; }
  [[nodiscard]] Address address() const { return block_.address_of(block_.data); }

  /// A call that touches memory which is not private waits for its work before it returns, since
  /// nothing else could order the other library's next use after it.
  [[nodiscard]] Sharing sharing() const { return sharing_; }
  void share() const { sharing_ = Sharing::kShared; }

  /// A view of `shape` without gaps, `offset` bytes into the block.
  [[nodiscard]] MutableImageView view(const Shape& shape, int64_t offset = 0) const {
    MutableImageView part(block_.data + offset, shape);
    part.memory = this;
    return part;
  }

 private:
  Device& device_;
  Block block_;
  BlockPool* pool_ = nullptr;
  std::shared_ptr<void> owner_;
  mutable std::atomic<Sharing> sharing_{Sharing::kPrivate};
};

using Memory = std::shared_ptr<const DeviceMemory>;

/// Null for the host.
inline Device* device_of(const ImageView& view) {
  return view.memory != nullptr ? &view.memory->device() : nullptr;
}

/// For a view on a device.
inline Address address_of(const ImageView& view) {
  return view.memory->block().address_of(view.data);
}

/// The image that starts at `data` in `memory`.
inline Image image_in(const Memory& memory, std::byte* data, const Shape& shape) {
  return {{memory, data}, shape, memory.get()};
}

/// An image of unspecified pixels on `device`, or on the host if that is null.
Image new_image(const Shape& shape, Device* device);

}  // namespace pixlane::detail
