// The jobs of the colour adjustments' kernels, and the constants that they share with the CPU's.
// See device/job.h.
#pragma once

#include "device/job.h"

#ifndef DEVICE_CODE
namespace pixlane::detail {
#endif
// NOLINTBEGIN(modernize-avoid-c-arrays, performance-enum-size, modernize-macro-to-enum)

/// As in `Adjustment::Kind`.
enum { kJobBrightness, kJobContrast, kJobSaturation, kJobHue, kJobGamma };
enum { kMostAdjustments = 4 };

/// A byte's hue is 255 h rounded down, for h in turns. Where that product is whole, Pillow's floats
/// fall just short of it for some values: those whose bits are set here, lowest first.
#define HUES_THAT_FALL_SHORT \
  {0xFFFFFFFE, 0x00000000, 0x11000000, 0x00000111, 0x222AAAAA, 0x23232222, 0x00022222, 0x00000000}

/// log2 m is t times this series in t^2, for t = (m - 1) / (m + 1); and 2^f is the next, in f.
/// The highest terms come first.
#define LOG2_SERIES {0.320598898F, 0.412198583F, 0.577078016F, 0.961796694F, 2.885390082F}
#define EXP2_SERIES                                                \
  {1.52527338e-5F, 1.54035304e-4F, 1.33335581e-3F, 9.61812911e-3F, \
   5.55041087e-2F, 0.240226507F,   0.693147181F,   1.0F}

/// A float picture's values lie within these bounds, which allow for the overshoot of bicubic and
/// Lanczos filters.
#define LOWEST_IN_A_PICTURE (-0.5F)
#define HIGHEST_IN_A_PICTURE 1.5F
/// In an unbounded image, a value of this magnitude or more stands for missing data.
#define LEAST_MISSING 0x1p56F
/// Its results are held to this magnitude, so that no later step can overflow.
#define MOST_UNBOUNDED 0x1p125F

/// The sums that a survey of floats makes: the values that are out of bounds, the pixels that have
/// data, and three digits of those pixels' grays.
enum { kOutliers = 0, kPixelsWithData = 1, kFirstDigit = 2, kRangeSums = kFirstDigit + 3 };

/// What the surveys of an image find. On a device it never leaves the scratch, where the last pass
/// reads it at `work.side`.
struct Findings {
  float mean;  ///< The `mean` kernel writes this member alone.
  float unbounded_mean;
  int32_t is_unbounded;
};

/// A survey writes an int64 for each tile, the sum of its levels. For bytes, gamma is the job's
/// first table.
struct AdjustJob {
  struct Work work;
  int32_t count;
  int32_t kinds[kMostAdjustments];
  float amounts[kMostAdjustments];
  int32_t channels;
  int32_t value_bytes;
  float white;
  float levels_per_unit;
};

struct RangeJob {
  struct Work work;
  int32_t channels;
  int32_t tiles;  ///< How many the survey has.
};

struct MeanJob {
  struct Work work;
  int64_t pixels;
  int32_t sums;
  float units_per_level;
};

// NOLINTEND(modernize-avoid-c-arrays, performance-enum-size, modernize-macro-to-enum)
#ifndef DEVICE_CODE
}  // namespace pixlane::detail
#endif
