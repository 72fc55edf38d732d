// From a search's dots, which are the side input, to its result. An item is four pixels.
#include "device/tiles.cl"
#include "stages/halftone/search_rules.h"
#include "stages/quads.cl"

KERNEL search_end(LAUNCH_PARAMETERS) {
  FIND_TILE(SearchJob);
#pragma unroll 1
  for (int item = thread_index(); item < kTileItems; item += GROUP_SIZE) {
    const struct Place place = item_of(work, tile, item);
    const int valid = pixels_in(work, place);
    if (valid <= 0) continue;
    uint32_t values[4];
    uint32_t dots[4];
    load_quad(values, in, in_offset(work, place, 8), valid, 2);
    load_quad(dots, side, work.side + (int64_t)place.y * work.width + 4 * place.x, valid, 1);
#pragma unroll
    for (int i = 0; i < 4; ++i)
      values[i] = searched(job->search.quantiser, (int)values[i], (int)dots[i]);
    store_quad(out, out_offset(work, place, 4), values, valid, 1);
  }
}
