#include "pipeline/stack.h"

#include <algorithm>

#include "core/buffer.h"
#include "core/fail.h"
#include "core/numbers.h"
#include "core/views.h"
#include "exec/device_plan.h"

namespace pixlane::detail {

Stack::Stack(const Shape& shape, size_t count, Device* device) : shape_(shape) {
  const auto slots = static_cast<int64_t>(std::max<size_t>(count, 1));
  if (shape.bytes() > (device != nullptr ? INT64_MAX / 2 : max_buffer_bytes()) / slots) {
    fail<LimitError>("{} results of {} do not fit in memory", count, describe(shape));
  }
  if (device == nullptr) {
    pixels_ = shared_buffer(shape.bytes() * slots);
    return;
  }
  const Memory memory = device->allocate(shape.bytes() * slots);
  pixels_ = {memory, memory->data()};
  memory_ = memory.get();
}

Image Slabs::take(const Shape& shape) {
  // A result that is kept keeps its whole slab, so slabs are not large.
  constexpr int64_t kSlabBytes = int64_t{32} << 20;
  constexpr int64_t kLeastSlabBytes = int64_t{1} << 20;
  if (device_ == nullptr || shape.bytes() > kSlabBytes / 2) return new_image(shape, device_);
  const int64_t bytes = round_up(shape.bytes(), kDeviceAlignment);
  if (!slab_ || used_ + bytes > slab_->block().bytes) {
    slab_ = device_->try_allocate(
        std::clamp(2 * bytes * std::max<int64_t>(left_, 1), kLeastSlabBytes, kSlabBytes));
    if (!slab_) slab_ = device_->allocate(bytes);
    used_ = 0;
  }
  --left_;
  return image_in(slab_, slab_->data() + std::exchange(used_, used_ + bytes), shape);
}

}  // namespace pixlane::detail
