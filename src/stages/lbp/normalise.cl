// Turns one scale's counts into its part of the vector. An item is a count.
#include "device/tiles.cl"
#include "stages/lbp/rules.h"

KERNEL lbp_normalise(LAUNCH_PARAMETERS) {
#ifdef HAS_DOUBLES
  FIND_TILE(LbpNormJob);
#pragma unroll 1
  for (int item = thread_index(); item < kTileItems; item += GROUP_SIZE) {
    const struct Place place = item_of(work, tile, item);
    if (place.y >= work.height || place.x >= work.width) continue;
    *(GLOBAL float*)(out + out_offset(work, place, 4)) =
        normalised(*(const GLOBAL uint32_t*)(in + in_offset(work, place, 4)),
                   pixels_in_cell(job->grid, place.x / job->bins), job->norm);
  }
#endif
}
