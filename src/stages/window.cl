// What lies outside an image. The host's side is window.h.
#include "stages/window_job.h"

/// The index in 0..length-1 that `index` stands for, or -1 outside a constant border.
FUNCTION int border_index(int index, int length, int border) {
  if (index >= 0 && index < length) return index;
  if (border == kJobConstant) return -1;
  if (border == kJobReplicate || length == 1) return clamped(index, 0, length - 1);
  // Either reflection is symmetric about the start, which leaves the index positive.
  const int repeats = border == kJobReflect ? 1 : 0;
  const uint32_t period = 2 * (length - 1 + repeats);
  const int phase = (int)((uint32_t)max(index, -index - repeats) % period);
  return phase < length ? phase : (int)period - phase - repeats;
}

/// Where position `i` is in the job's input, or a negative number for the fill. The input holds
/// only what the windows of the job's outputs reach, so `i` must be in one of those.
FUNCTION int position_in(struct Extension axis, int border, int i) {
  return border_index(axis.start + i, axis.full_length, border) - axis.first_kept;
}
