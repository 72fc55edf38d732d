// The jobs of Pillow's blur and sharpening. See device/job.h.
#pragma once

#include "stages/window_job.h"

#ifndef DEVICE_CODE
namespace pixlane::detail {
#endif

/// A box whose radius need not be whole. Its weights are in 2^-24ths.
struct ExtendedBox {
  int32_t radius;  ///< The pixels on each side that have the full weight.
  uint32_t weight;
  uint32_t edge_weight;  ///< For the next pixel on each side.
};

/// One pass along one axis, which repeats the input's edge.
struct BoxPassJob {
  struct Work work;
  struct ExtendedBox box;
  int32_t is_vertical;
  int32_t channels;
  int32_t length;  ///< Of the input, along the axis.
  int32_t top;     ///< Where the output starts in the input.
  int32_t left;
};

struct SharpenJob {
  struct Work work;
  struct Window window;
  int32_t colours;
  int32_t value_bytes;
  float factor;
  float white;
};

#ifndef DEVICE_CODE
}  // namespace pixlane::detail
#endif
