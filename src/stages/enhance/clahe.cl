// Blends each pixel's entries in the four nearest tables. An item is a quad.
#include "device/tiles.cl"
#include "stages/enhance/rules.h"
#include "stages/quads.cl"

KERNEL_FOR(IS_SM120 ? 4 : ANY_GROUPS) clahe(LAUNCH_PARAMETERS) {
  FIND_TILE(ClaheJob);
  const int bytes = job->clipping.value_bytes;
#pragma unroll 1
  for (int item = thread_index(); item < kTileItems; item += GROUP_SIZE) {
    const struct Place place = item_of(work, tile, item);
    const int pixels = pixels_in(work, place);
    if (pixels <= 0) continue;
    uint32_t values[4];
    load_quad(values, in, in_offset(work, place, 4 * bytes), pixels, bytes);
    const struct Between rows = tiles_around(job->rows, place.y);
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      values[i] = clahe_value((const GLOBAL uint16_t*)(side + work.side), job->columns.tiles, rows,
                              tiles_around(job->columns, 4 * place.x + min(i, pixels - 1)),
                              values[i], bytes);
    }
    store_quad(out, out_offset(work, place, 4 * bytes), values, pixels, bytes);
  }
}
