// Decoded images, within a budget.
#pragma once

#include <atomic>
#include <vector>

#include "core/function_ref.h"
#include "core/metadata.h"
#include "pixlane/image.h"

namespace pixlane::detail {

/// It keeps the first images that fit, for good: when every epoch visits each sample once,
/// replacing one only trades a hit for a hit. It has no lock, so a fork cannot catch it holding
/// one.
class PixelCache {
 public:
  struct Entry {
    Image pixels;
    Channels channels;
  };

  PixelCache(int64_t samples, int64_t budget_bytes)
      : slots_(budget_bytes > 0 ? samples : 0), left_(budget_bytes) {}
  ~PixelCache();
  PixelCache(const PixelCache&) = delete;
  PixelCache& operator=(const PixelCache&) = delete;

  [[nodiscard]] bool is_used() const { return !slots_.empty(); }
  /// Null if it is not here.
  [[nodiscard]] const Entry* find(int64_t index) const {
    return is_used() ? slots_[index].load() : nullptr;
  }
  /// If there is room, has `fill` make the image, and keeps it. Returns null if not.
  const Entry* add(int64_t index, const Shape& shape, const Channels& channels,
                   FunctionRef<void(const MutableImageView&)> fill);

 private:
  std::vector<std::atomic<const Entry*>> slots_;
  std::atomic<int64_t> left_;
};

}  // namespace pixlane::detail
