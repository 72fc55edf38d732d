// How kernels are told of borders. See device/job.h.
#pragma once

#include "device/job.h"

#ifndef DEVICE_CODE
namespace pixlane::detail {
#endif
// NOLINTBEGIN(performance-enum-size)

/// As in `Border`.
enum { kJobConstant, kJobReplicate, kJobReflect, kJobReflect101 };

/// One direction. Position i shows position `start + i` of an input of `full_length`, extended by
/// the border rule. The job's input begins at position `first_kept` of that.
struct Extension {
  int32_t start;
  int32_t full_length;
  int32_t first_kept;
};

/// The window of output (y, x) is `height` by `width` positions, from position (y, x).
struct Window {
  struct Extension rows;
  struct Extension columns;
  int32_t height;
  int32_t width;
  int32_t border;
  int32_t channels;
};

// NOLINTEND(performance-enum-size)
#ifndef DEVICE_CODE
}  // namespace pixlane::detail
#endif
