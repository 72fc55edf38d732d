// How a kernel stores its pixels, as kernels see it. See device/job.h.
#pragma once

#include "device/job.h"

#ifndef DEVICE_CODE
namespace pixlane::detail {
#endif
// NOLINTBEGIN(modernize-avoid-c-arrays, performance-enum-size)

enum { kStoreAsTheyAre, kStoreFromTable, kStoreByFormula };

struct Sink {
  int64_t plane_bytes;  ///< From one channel to the next, or 0 to store them together.
  int32_t conversion;
  int32_t from_bytes;  ///< The size of a value before the conversion,
  int32_t to_bytes;    ///< and after it.
  int32_t to_bfloat;   ///< Two bytes are bfloat16, rather than float16.
  /// Which channel of the table or the formula the job's first is.
  int32_t first_channel;
  /// As in `TensorStage::Formula`.
  int32_t divide;
  float factor;
  float mean[4];
  float deviation[4];
};

// NOLINTEND(modernize-avoid-c-arrays, performance-enum-size)
#ifndef DEVICE_CODE
}  // namespace pixlane::detail
#endif
