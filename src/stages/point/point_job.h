// The jobs of the point stages' kernels. See device/job.h.
#pragma once

#include "stages/sink_job.h"

#ifndef DEVICE_CODE
namespace pixlane::detail {
#endif
// NOLINTBEGIN(modernize-avoid-c-arrays, performance-enum-size)

/// As in `GrayStage::Weights`.
struct GrayJob {
  struct Work work;
  uint32_t fixed[3];
  float real[3];
  int32_t in_float;
};

/// As in `AlphaStage::Action`.
enum { kJobPremultiply, kJobUnpremultiply, kJobInkToRgb };

struct AlphaJob {
  struct Work work;
  int32_t action;
  int32_t out_value_bytes;
};

struct TensorJob {
  struct Work work;
  struct Sink sink;
};

// NOLINTEND(modernize-avoid-c-arrays, performance-enum-size)
#ifndef DEVICE_CODE
}  // namespace pixlane::detail
#endif
