#include "pipeline/loader/pixel_cache.h"

#include <cstdlib>
#include <memory>

namespace pixlane::detail {

PixelCache::~PixelCache() {
  for (const auto& slot : slots_) delete slot.load();
}

const Image* PixelCache::add(int64_t index, const Shape& shape,
                             FunctionRef<void(const MutableImageView&)> fill) {
  constexpr int64_t kOverheadBytes =
      160;  // The `Image`, its count of owners, and the allocator's own.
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
      auto image = std::make_unique<Image>(pixels, shape);
      fill(image->mutable_view());
      const Image* none = nullptr;
      if (slots_[index].compare_exchange_strong(none, image.get())) return image.release();
    }
  } catch (...) {
    left_ += cost;
    throw;
  }
  left_ += cost;
  return find(index);
}

}  // namespace pixlane::detail
