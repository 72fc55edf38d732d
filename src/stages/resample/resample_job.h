// The jobs of the resampler's kernels. See device/job.h.
#pragma once

#include "stages/sink_job.h"

#ifndef DEVICE_CODE
namespace pixlane::detail {
#endif
// NOLINTBEGIN(modernize-avoid-c-arrays, performance-enum-size)

/// What the horizontal pass hands to the vertical one: bytes, int32 or float32. Its rows are padded
/// to whole quads, and start at multiples of 16 bytes.
enum { kBetweenBytes, kBetweenIntegers, kBetweenFloats };

/// A table of taps starts with one of these for each output. Its weights follow.
struct Run {
  int32_t first;
  int32_t count;
};

/// A tile of `resample_across`, and the local memory for one row of it.
enum { kAcrossRows = 32, kAcrossSourceWords = 192, kAcrossResultWords = 48 };

/// For both horizontal kernels. An integer sum becomes (sum + `half_unit`) >> `shift`.
struct AcrossJob {
  struct Work work;
  int64_t weights;  ///< In bytes from the start of the table.
  int32_t weights_step;
  int32_t in_row_bytes;
  int32_t between;
  int32_t half_unit;
  int32_t shift;
  int32_t tile_columns;  ///< For `resample_across`: a multiple of 4.
  int32_t channels;      ///< For `resample_across_directly`, like the next.
  int32_t rounds;        ///< Round floats to uint16.
};

struct DownJob {
  struct Work work;
  struct Sink sink;
  int64_t weights;
  int32_t weights_step;
  int32_t half_unit;
  int32_t shift;
  int32_t is_opencv_linear;
  float box_scale;  ///< If it is not 0, it multiplies the sum instead.
};

// NOLINTEND(modernize-avoid-c-arrays, performance-enum-size)
#ifndef DEVICE_CODE
}  // namespace pixlane::detail
#endif
