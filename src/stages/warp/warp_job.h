// The job of the warps' kernels. See device/job.h.
#pragma once

#include "device/job.h"

#ifndef DEVICE_CODE
namespace pixlane::detail {
#endif
// NOLINTBEGIN(modernize-avoid-c-arrays)

/// A `SourceMap`, whose columns and rows are the job's tables if it has them.
struct WarpJob {
  struct Work work;
#if defined(DEVICE_CODE) && !defined(HAS_DOUBLES)
  int64_t matrix[9];
#else
  double matrix[9];
#endif
  int32_t top;
  int32_t left;
  int32_t shift;
  int32_t table_width;
  int32_t in_height;
  int32_t in_width;
  int32_t channels;
  int32_t taps;  ///< Along each axis: 1, 2 or 4.
  uint32_t fill[4];
};

// NOLINTEND(modernize-avoid-c-arrays)
#ifndef DEVICE_CODE
}  // namespace pixlane::detail
#endif
