// Morphology's CPU kernels, which take the extreme of several lines, value by value.
#pragma once

#include <array>
#include <cstddef>

#include "stages/morphology/morphology.h"

namespace pixlane::detail {

inline constexpr int64_t kMostFolded = 8;
/// The most rows that one call makes. With 8, AVX2 still has a register for each.
inline constexpr int64_t kMostGrouped = 8;

struct Folds {
  /// Writes the extreme of `count` lines, from 1 to `kMostFolded`. `to` may be one of them.
  void (*lines)(const std::byte* const* from, int64_t count, int64_t bytes, std::byte* to);
  /// Entry k makes 2 << k lines, `pitch` apart. Line i is the extreme of `height` rows from row i,
  /// and the rows that all of them share are read once. There must be such a row, and `bytes` must
  /// be at least `vector_bytes`.
  std::array<void (*)(const std::byte* const* rows, int64_t height, int64_t bytes, std::byte* to,
                      int64_t pitch),
             3>
      groups;
  int64_t vector_bytes;
};

/// With `kInt32`, the folds are for floats that `are_plain_floats`. They are several times as
/// quick.
Folds folds_for(DType dtype, Extreme extreme);
/// Returns whether none is NaN or has its sign set. Such floats are in the order of their bits.
bool are_plain_floats(const std::byte* values, int64_t bytes);

}  // namespace pixlane::detail
