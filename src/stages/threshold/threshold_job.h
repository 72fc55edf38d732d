// The jobs of threshold's kernels. See device/job.h.
#pragma once

#include "device/job.h"

#ifndef DEVICE_CODE
namespace pixlane::detail {
#endif

/// Compares values with `level`, as `is_above` takes it, or if that `is_found` with the int32 at
/// `work.side`.
struct CompareJob {
  struct Work work;
  int32_t level;
  int32_t is_found;
  int32_t value_bytes;
};

/// Turns the uint32 counts of `levels` levels into one int32.
struct FindLevelJob {
  struct Work work;
  int32_t levels;
  int32_t is_otsu;
};

/// What decides a pixel from the sums over its window.
struct WindowRule {
  int32_t is_sauvola;  ///< Otherwise the threshold is the mean.
  uint32_t area;
  uint32_t white;
  float per_pixel;    ///< 1 / area.
  float range_scale;  ///< 4 / white^2.
};

/// The sums down each extended column of each row are at `work.side`, as `column_sums` makes them.
/// If their squares' sums are apart, those are `squares_offset` further on.
struct LocalThresholdJob {
  struct Work work;
  int64_t squares_offset;
  struct WindowRule rule;
  int32_t window_width;
  int32_t run;  ///< How many pixels one thread slides over.
  int32_t value_bytes;
};

#ifndef DEVICE_CODE
}  // namespace pixlane::detail
#endif
