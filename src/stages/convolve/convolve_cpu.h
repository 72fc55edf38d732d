// The CPU kernels of a correlation. They make two or four rows at once, which share loads or
// weights.
#pragma once

#include <array>

#include "stages/convolve/weights.h"

namespace pixlane::detail {

/// Kernels read whole runs of at most this many values, so each row that they are given must be
/// readable as if it had that many results. They write no more than they are asked to.
inline constexpr int64_t kRunValues = 64;

struct OutputRows {
  std::array<std::byte*, 4> rows;  ///< The first `RowPairFilter::rows_made`.
  /// Two rows of the image that are wanted next, which the kernel asks the cache for as it goes.
  std::array<const std::byte*, 2> soon;
};

/// Which pass it is. Between two, values are int16, double or float, by the way of summing.
enum class Turn : uint8_t { kOnly, kFirst, kSecond };

struct RowPairFilter {
  using Rows = const std::byte* const*;

  /// Makes `count` values of each row. `rows` has `rows_made` more than the weights have, or for
  /// the second turn just two.
  void operator()(Rows rows, int64_t count, const OutputRows& out) const {
    kernel(*this, rows, count, out);
  }

  void (*kernel)(const RowPairFilter&, Rows, int64_t, const OutputRows&) = nullptr;
  int64_t rows_made = 2;
  /// If not null, the kernel takes rows that this has made from the image's, in `wide_bytes` for a
  /// value. It makes `rows_made / 2` at a time, in order; any but the last go before `to`.
  void (*widen)(Rows from, int64_t count, std::byte* to, int64_t pitch) = nullptr;
  int64_t wide_bytes = 0;
  const Pass* pass = nullptr;
  int64_t channels = 0;
  /// One of these has the weights, in the order that the kernel takes them.
  std::vector<int32_t> pairs;
  std::vector<float> floats;
  std::vector<double> doubles;
};

/// `pass` must outlive the result.
RowPairFilter row_pair_filter(Summing summing, const Pass& pass, const Shape& image, Turn turn);

}  // namespace pixlane::detail
