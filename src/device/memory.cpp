#include "device/memory.h"

#include "device/device.h"

namespace pixlane {
namespace detail {

DeviceMemory::~DeviceMemory() {
  if (pool_ != nullptr && !device_.is_inherited()) {
    // On OpenCL, a library must finish its work on a buffer before it lets go.
    pool_->give(block_, sharing_ != Sharing::kPrivate && device_.backend() == Backend::kCuda);
  }
}

Image new_image(const Shape& shape, Device* device) {
  if (device == nullptr) return Image(shape);
  const Memory memory = device->allocate(shape.bytes());
  return image_in(memory, memory->data(), shape);
}

}  // namespace detail

std::string_view Image::device() const { return detail::name_of(detail::device_of(view())); }

}  // namespace pixlane
