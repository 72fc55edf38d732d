// The jobs of the kernels for local binary patterns, and the constants that they share with the
// CPU's. See device/job.h.
#pragma once

#include "stages/window_job.h"

#ifndef DEVICE_CODE
namespace pixlane::detail {
#endif
// NOLINTBEGIN(performance-enum-size)

/// As in `LbpMethod`, and `Norm`.
enum { kJobDefault, kJobRor, kJobUniform, kJobNriUniform, kJobVar };
enum { kJobL1, kJobHellinger, kJobCounts };

/// How a sample is compared with the centre: without rounding, or in scikit-image's arithmetic.
enum { kExactIntegers, kExactFloats, kAsSkimage };

/// What a variant of the kernel `lbp` makes.
enum { kStoresCodes, kMakesCounts, kMakesVariances };

enum {
  kMostLbpPoints = 32,
  /// A sample's offsets are whole numbers of these parts of a pixel.
  kLbpParts = 100000,
  /// What one group does.
  kLbpGroupRows = 32,
  kLbpGroupColumns = 64,
  /// Up to this reach, it keeps that and its halo in local memory.
  kLbpLocalReach = 8,
};

/// Of `n` cells along a `length`, cell i starts at i * length / n.
struct LbpGrid {
  int32_t height;
  int32_t width;
  int32_t cells_down;
  int32_t cells_across;
};

/// The first table has the samples. If there is a second, it has each pattern's bin. Each cell has
/// the same number of whole tiles, and counts are added to those in `out`.
struct LbpJob {
  struct Work work;
  struct Window window;
  struct LbpGrid grid;
  int32_t points;
  int32_t reach;  ///< Of this circle. The window may be a wider one's.
  int32_t method;
  int32_t comparison;
  int32_t value_bytes;
  int32_t code_bytes;
  int32_t bins;
};

struct LbpNormJob {
  struct Work work;
  struct LbpGrid grid;
  int32_t bins;
  int32_t norm;
};

// NOLINTEND(performance-enum-size)
#ifndef DEVICE_CODE
}  // namespace pixlane::detail
#endif
