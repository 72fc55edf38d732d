// Replaces values by the pixels in a table. An item is four of them.
#include "device/tiles.cl"
#include "stages/halftone/halftone_job.h"
#include "stages/quads.cl"

KERNEL look_up(LAUNCH_PARAMETERS) {
  FIND_TILE(LookUpJob);
  const GLOBAL uint32_t* table = (const GLOBAL uint32_t*)(control + work.tables[0]);
  const int bytes = job->pixel_bytes;
#pragma unroll 1
  for (int item = thread_index(); item < kTileItems; item += GROUP_SIZE) {
    const struct Place place = item_of(work, tile, item);
    const int valid = pixels_in(work, place);
    if (valid <= 0) continue;
    uint32_t values[4];
    load_quad(values, in, in_offset(work, place, 4 * job->value_bytes), valid, job->value_bytes);
#pragma unroll
    for (int i = 0; i < 4; ++i) values[i] = i < valid ? table[values[i]] : 0;
    if (bytes == 3) {
      store_pixels(out, out_offset(work, place, 12), values, 3, valid);
    } else {
      store_quad(out, out_offset(work, place, 4 * bytes), values, valid, bytes);
    }
  }
}
