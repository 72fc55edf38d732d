// The job of morphology's kernel. See device/job.h.
#pragma once

#include "device/job.h"

#ifndef DEVICE_CODE
namespace pixlane::detail {
#endif

/// Along one axis, tap i of output p is at `p + first + min(i * step, span)` of the input, or at
/// the input's edge if that is outside its `length`.
struct JobTaps {
  int32_t first;
  int32_t count;
  int32_t step;
  int32_t span;
  int32_t length;
};

/// Takes the extreme of a grid of taps. If the job `merges`, it also takes the pixel at `work.side`
/// in the output's place.
struct MorphologyJob {
  struct Work work;
  struct JobTaps rows;
  struct JobTaps columns;
  int64_t side_pitch;
  int32_t merges;
  int32_t channels;
  int32_t value_bytes;
  uint32_t inverter;  ///< As `rank_of` takes it.
};

#ifndef DEVICE_CODE
}  // namespace pixlane::detail
#endif
