// Clears a file's status and coefficients, since the decoder writes only values that are not zero.
#include "device/tiles.cl"
#include "stages/jpeg/jpeg_job.h"

KERNEL jpeg_clear(LAUNCH_PARAMETERS) {
  FIND_TILE(JpegClearJob);
  const uint32_t zeros[4] = {0, 0, 0, 0};
#pragma unroll 4
  for (int i = thread_index(); i < kClearedItems; i += GROUP_SIZE) {
    const int64_t item = (int64_t)tile.y * kClearedItems + i;
    if (item < job->items) store_four_words(out + (work.out + 16 * item), zeros);
  }
}
