#include "pipeline/loader/pixel_cache.h"

#include <cstdlib>
#include <memory>

namespace pixlane::detail {

PixelCache::~PixelCache() {
  for (const auto& slot : slots_) delete slot.load();
}

const PixelCache::Entry* PixelCache::add(int64_t index, const Shape& shape,
                                         const Channels& channels,
                                         FunctionRef<void(const MutableImageView&)> fill) {
  constexpr int64_t kOverheadBytes =
      192;  // The `Entry`, its count of owners, and the allocator's own.
  const int64_t cost = shape.bytes() + kOverheadBytes;
  for (int64_t left = left_;;) {
    if (left < cost) return nullptr;
    if (left_.compare_exchange_weak(left, left - cost)) break;
  }
  try {
    // The buffer pool would round the size up.
    const std::shared_ptr<std::byte> pixels(static_cast<std::byte*>(std::malloc(shape.bytes())),
                                            std::free);
    if (pixels) {
      auto entry = std::make_unique<Entry>(Entry{{pixels, shape}, channels});
      fill(entry->pixels.mutable_view());
      const Entry* none = nullptr;
      if (slots_[index].compare_exchange_strong(none, entry.get())) return entry.release();
    }
  } catch (...) {
    left_ += cost;
    throw;
  }
  left_ += cost;
  return find(index);
}

}  // namespace pixlane::detail
