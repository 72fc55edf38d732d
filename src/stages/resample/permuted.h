// Both passes of a resize on processors with VBMI and VNNI.
//
// The horizontal pass makes a *group* of neighbouring pixels in one vector. It loads a *window* of
// 64 or 128 bytes of the source, and each byte permute puts the next few taps of each value in that
// value's lane. So nothing is transposed, whatever the filter's length. Where the window holds the
// taps of only a few pixels, each value has two or four lanes, which share its taps.
//
// Integer weights are split into *digits*, which are signed bytes, lowest first. One instruction
// then multiplies and adds four taps for each digit.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "stages/resample/plan.h"

namespace pixlane::detail {

struct PermutedColumns {
  struct alignas(64) Line {
    std::array<uint8_t, 64> bytes;
  };
  struct Window {
    int32_t offset;
    /// In each byte, how far the window was moved back to stay inside the row.
    uint32_t moved;
  };

  int64_t window_bytes = 0;  ///< 0 if this table is not in use.
  int64_t group_pixels = 0;
  int64_t shares = 1;  ///< The lanes for each value.
  /// A step is one permute. It gives each lane a tap of floats, or a lane's worth of bytes.
  int64_t group_steps = 0;
  int64_t window_steps = 0;
  int64_t step_taps = 0;
  int64_t digits = 1;  ///< 1 for floats.
  std::vector<Window> windows;
  /// For each group, the permute, and then a line of weights for each step and digit.
  std::vector<Line> lines;
  /// For each line of floats, the bytes that have a tap. So a NaN spreads no further than it must.
  std::vector<uint64_t> masks;
};

struct RowDigits {
  int64_t digits = 0;  ///< 0 if this table is not in use.
  int64_t stride = 0;
  std::vector<uint32_t> quads;  ///< For each output row, each four taps and each digit.
};

/// The table is not in use if the source is narrower than a window, or most lanes would be idle.
PermutedColumns permuted_columns(const ResamplePlan& plan);

/// For an arithmetic that has bytes between the passes.
RowDigits row_digits(const Taps& rows);

}  // namespace pixlane::detail
