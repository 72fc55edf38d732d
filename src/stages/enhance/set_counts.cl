// Clears counts, or widens them. An item is a count.
#include "device/tiles.cl"
#include "stages/enhance/enhance_job.h"

KERNEL set_counts(LAUNCH_PARAMETERS) {
  FIND_TILE(CountsJob);
#pragma unroll 1
  for (int item = thread_index(); item < kTileItems; item += GROUP_SIZE) {
    const struct Place place = item_of(work, tile, item);
    if (place.y >= work.height || place.x >= work.width) continue;
    if (job->widens != 0) {
      *(GLOBAL int64_t*)(out + out_offset(work, place, 8)) =
          *(const GLOBAL uint32_t*)(in + in_offset(work, place, 4));
    } else {
      *(GLOBAL uint32_t*)(out + out_offset(work, place, 4)) = 0;
    }
  }
}
