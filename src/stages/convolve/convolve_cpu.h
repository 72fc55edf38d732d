// The CPU kernels of a correlation. They make two rows at once, which share loads or weights.
#pragma once

#include <array>

#include "stages/convolve/weights.h"

namespace pixlane::detail {

/// Kernels read whole runs of at most this many values, so each row that they are given must be
/// readable as if it had that many results. They write no more than they are asked to.
inline constexpr int64_t kRunValues = 32;

inline constexpr int64_t kWideBytes = 8;

using RowPair = std::array<std::byte*, 2>;

/// Which pass it is. Between two, values are int16, double or float, by the way of summing.
enum class Turn : uint8_t { kOnly, kFirst, kSecond };

struct RowPairFilter {
  using Rows = const std::byte* const*;

  /// Makes `count` values of each row. `rows` has two more than the weights have, or for the second
  /// turn just two.
  void operator()(Rows rows, int64_t count, const RowPair& out) const {
    kernel(*this, rows, count, out);
  }

  void (*kernel)(const RowPairFilter&, Rows, int64_t, const RowPair&) = nullptr;
  /// If not null, the kernel's rows must be made by this, from a row of the image and the next.
  /// Each holds `wide_rows` of the image's, in `kWideBytes / wide_rows` for each value.
  void (*widen)(const std::byte* row, const std::byte* next, int64_t count,
                std::byte* to) = nullptr;
  int64_t wide_rows = 1;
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
