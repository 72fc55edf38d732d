// Counting a large image of gray or RGB bytes, two values at a time.
#pragma once

#include <span>

#include "core/buffer.h"
#include "pixlane/image.h"

namespace pixlane::detail {

/// Counting is bound by its stores, and a count for each pair of levels halves them. Neighbours are
/// alike, so the counts in use lie near the table's diagonal and stay in the cache.
class PairCounts {
 public:
  /// RGB has a table each for red with green, blue with the next red, and green with blue.
  static constexpr int64_t bytes_for(int64_t channels) { return channels * (int64_t{4} << 16); }

  /// Whether the image is large enough to repay clearing the table and adding it up.
  static bool suits(const Shape& shape) {
    return (shape.channels == 1 || shape.channels == 3) && shape.dtype == DType::kUint8 &&
           shape.width >= 64 && shape.height * shape.width >= 400'000;
  }

  /// `counts` has 256 levels for each channel, and must outlive this.
  explicit PairCounts(std::span<uint32_t> counts);
  /// `in` is packed.
  void add(const ImageView& in);
  /// Completes the counts. It is called once.
  void finish();

 private:
  void add_gray(const ImageView& in);
  void add_rgb(const ImageView& in);

  std::span<uint32_t> counts_;
  int64_t channels_;
  Buffer memory_;
  /// Counts of 16 bits would fit the cache better, but a Zen 3 is slower to add to them.
  uint32_t* table_;
};

}  // namespace pixlane::detail
