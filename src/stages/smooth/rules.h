// The arithmetic of Pillow's blur and sharpening, which both the host and the kernels compile.
#pragma once

#include "core/dialect_rules.h"
#include "stages/smooth/smooth_job.h"

#ifndef DEVICE_CODE
namespace pixlane::detail {
#endif
// NOLINTBEGIN(modernize-avoid-c-style-cast, readability-use-std-min-max)

/// The weights add up to 2^24 at most, so the sum fits 32 bits.
RULE uint32_t box_mean(struct ExtendedBox box, uint32_t inner_sum, uint32_t edge_sum) {
  return (inner_sum * box.weight + edge_sum * box.edge_weight + (1U << 23)) >> 24;
}

/// `sum` is of the 3x3 pixels around `value`, which counts five times in the smoothed copy. Bytes
/// are truncated, as in Pillow. Floats are clamped only where they are a picture from 0 to 1.
RULE float sharpened(float value, float sum, float factor, float white, int value_bytes) {
  float smooth = (sum + 4 * value) * (1.0F / 13);
  if (value_bytes == 1) smooth = (float)round_even(smooth);
  float result = smooth + factor * (value - smooth);
  if (value_bytes < 4 || (value >= 0 && value <= 1 && smooth >= 0 && smooth <= 1.001F)) {
    result = result > 0 ? result : 0;
    result = result < white ? result : white;
  }
  if (value_bytes == 4) return result;
  return value_bytes == 1 ? (float)(int)result : (float)round_even(result);
}

// NOLINTEND(modernize-avoid-c-style-cast, readability-use-std-min-max)
#ifndef DEVICE_CODE
}  // namespace pixlane::detail
#endif
