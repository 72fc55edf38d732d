// The job of MixUp's kernel. See device/job.h.
#pragma once

#include "device/job.h"

#ifndef DEVICE_CODE
namespace pixlane::detail {
#endif

/// The other image is at `work.side`. Both are one row of values.
struct MixJob {
  struct Work work;
  int32_t value_bytes;
  float share;
  float other_share;
};

#ifndef DEVICE_CODE
}  // namespace pixlane::detail
#endif
