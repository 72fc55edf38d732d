// The jobs of the measures' kernels, and the constants that fix the order of their float sums. The
// CPU keeps to the same order. See device/job.h.
#pragma once

#include "device/job.h"

#ifndef DEVICE_CODE
namespace pixlane::detail {
#endif
// NOLINTBEGIN(performance-enum-size)

/// As in `SharpnessMethod`.
enum { kJobLaplacianEnergy, kJobAbsDiff, kJobSquaredDiff, kJobLaplacianVariance, kJobRobust };

/// Sharpness is summed over patches, which no tile's edge crosses. A patch has up to kPatchItems
/// items side by side, each of a few columns. Floats are added down each column, across each item,
/// into kPatchLanes lanes in turn, across those, and last over a tile's patches in reading order.
enum {
  kPatchRows = 32,
  kPatchItems = 256,
  kPatchLanes = 16,
  kByteItemColumns = 8,
  kItemColumns = 4,
  kPatchSums = 3,
};

/// The tables are the edges of the patches' rows and columns. A tile of `work` is a patch, and
/// its result is kPatchSums doubles.
struct PatchesJob {
  struct Work work;
  int32_t method;
  int32_t value_bytes;
};

/// The tables are the same. An item is a tile of the grid, which has `down` by `across` patches.
struct ScoresJob {
  struct Work work;
  int32_t method;
  int32_t down;
  int32_t across;
  int32_t is_rounded;  ///< Whether the image is of integers.
};

/// What is added up. Integers wrap.
enum { kSumInt32, kSumInt64, kSumFloat32, kSumFloat64 };

/// The rows that one group of the integral's second pass takes.
enum { kIntegralRows = 32 };

/// `work.width` counts the output's values, not its pixels.
struct IntegralJob {
  struct Work work;
  int32_t channels;
  int32_t value_bytes;
  int32_t sum;
};

/// A prefix sum is `before + (within + own)`. `own` sums a run of values by doubling, `within` the
/// earlier runs of their block, one by one, and `before` the earlier blocks likewise.
enum { kScanRun = 16, kScanBlock = 16384 };

/// A tile is a block, and the heads are at `work.side`. Between the passes, a block's first two
/// results hold its total and whether it has a head, and then the first holds its `before`.
struct ScanJob {
  struct Work work;
  int64_t count;
  int32_t has_heads;
  int32_t value_bytes;
  int32_t exclusive;
  int32_t totals_only;
};

// NOLINTEND(performance-enum-size)
#ifndef DEVICE_CODE
}  // namespace pixlane::detail
#endif
