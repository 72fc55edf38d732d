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
  if (const DeviceInfo& info = device->info(); shape.bytes() * slots > info.max_allocation_bytes) {
    fail<DeviceError>(
        "{}: out of memory: {} results of {} are more than its largest allocation, {} MB; use a "
        "smaller batch",
        info.name, count, describe(shape), info.max_allocation_bytes / 1'000'000);
  }
  const Memory memory = device->allocate(shape.bytes() * slots);
  pixels_ = {memory, memory->data()};
  memory_ = memory.get();
}

Image Slabs::take(const Shape& shape, FunctionRef<bool()> make_room) {
  // A result that is kept keeps its whole slab, so slabs are not large.
  constexpr int64_t kSlabBytes = int64_t{16} << 20;
  constexpr int64_t kLeastSlabBytes = int64_t{256} << 10;
  if (device_ == nullptr) return Image(shape);
  const int64_t bytes = round_up(shape.bytes(), kDeviceAlignment);
  if (!slab_ || used_ + bytes > slab_->block().bytes) {
    // It is for half of those left, in case they are smaller.
    const auto results = std::max<int64_t>(std::min(kSlabBytes / bytes, (left_ + 1) / 2), 1);
    slab_ = device_->try_allocate(std::max(results * bytes, left_ > 1 ? kLeastSlabBytes : 0));
    while (!slab_) slab_ = make_room() ? device_->try_allocate(bytes) : device_->allocate(bytes);
    used_ = 0;
  }
  --left_;
  return image_in(slab_, slab_->data() + std::exchange(used_, used_ + bytes), shape);
}

}  // namespace pixlane::detail
