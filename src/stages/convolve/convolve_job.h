// The jobs of the convolutions' kernels. See device/job.h.
#pragma once

#include "core/dialect_rules.h"
#include "stages/window_job.h"

#ifndef DEVICE_CODE
namespace pixlane::detail {
#endif
// NOLINTBEGIN(performance-enum-size)

enum {
  /// Weights are taken in blocks of this many rows and columns at most.
  kBlockRows = 16,
  kBlockColumns = 16,
  /// A tile of the output. Its width counts values, not pixels.
  kConvolveRows = 32,
  kConvolveValues = 64,
  /// `blur_bytes` stages this many rows for a tile, which is this many values wide.
  kBlurRows = 48,
  kBlurValues = 256,
  kMostBlurSide = 33,
};

/// What becomes of a sum of integers, with `start` added: it is multiplied by `scale` as a float,
/// or else divided by `divisor`, whichever is not 0; or else shifted as `Pass` says.
struct Finish {
  int64_t start;
  int32_t shift;
  int32_t ties_to_even;
  int32_t divisor;
  float scale;
};

/// A table has each column of each block of rows in turn, padded to `kBlockRows` weights. With
/// FUSED, the first table is one column, which makes `between`, and the second is one row.
/// Values of four bytes are floats, or the whole sums of a first pass.
struct ConvolveJob {
  struct Work work;
  struct Window window;
  struct Finish between;
  struct Finish finish;
  int32_t in_value_bytes;
  int32_t out_value_bytes;
  int32_t zero;  ///< The value outside a constant border.
};

/// The tables are the weights down, and along. A result is the top byte of `start` and its sum.
struct BlurJob {
  struct Work work;
  struct Window window;
  uint32_t start;
};

RULE int blur_tile_rows(int window_height) { return (kBlurRows + 1 - window_height) & ~3; }

/// One direction of a `FloatBoxStage`. The work's height and width count threads.
struct MeansJob {
  struct Work work;
  struct Extension axis;
  int32_t border;
  int32_t side;
  int32_t phase;     ///< Where the first window starts in its block.
  int32_t windows;   ///< Along the axis.
  int32_t channels;  ///< If it runs along the rows. 0 if it runs down.
  float scale;
};

// NOLINTEND(performance-enum-size)
#ifndef DEVICE_CODE
}  // namespace pixlane::detail
#endif
