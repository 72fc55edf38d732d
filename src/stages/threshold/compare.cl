// Compares each value with one level. An item is a quad.
#include "device/tiles.cl"
#include "stages/quads.cl"
#include "stages/threshold/rules.h"

KERNEL compare_with_level(LAUNCH_PARAMETERS) {
  FIND_TILE(CompareJob);
  const int bytes = job->value_bytes;
  const int32_t level =
      job->is_found != 0 ? *(const GLOBAL int32_t*)(side + work.side) : job->level;
#pragma unroll 2
  for (int item = thread_index(); item < kTileItems; item += GROUP_SIZE) {
    const struct Place place = item_of(work, tile, item);
    const int pixels = pixels_in(work, place);
    if (pixels <= 0) continue;
    uint32_t values[4];
    load_quad(values, in, in_offset(work, place, 4 * bytes), pixels, bytes);
#pragma unroll
    for (int i = 0; i < 4; ++i) values[i] = is_above(values[i], level, bytes) ? 255 : 0;
    store_quad(out, out_offset(work, place, 4), values, pixels, 1);
  }
}
