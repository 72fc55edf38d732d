// Compares positions with a screen. An item is four of them.
#include "device/tiles.cl"
#include "stages/halftone/rules.h"
#include "stages/quads.cl"

KERNEL screen(LAUNCH_PARAMETERS) {
  FIND_TILE(ScreenJob);
  const GLOBAL int32_t* lifts = (const GLOBAL int32_t*)(control + work.tables[0]);
  const uint32_t period = job->side;
#pragma unroll 1
  for (int item = thread_index(); item < kTileItems; item += GROUP_SIZE) {
    const struct Place place = item_of(work, tile, item);
    const int valid = pixels_in(work, place);
    if (valid <= 0) continue;
    uint32_t values[4];
    load_quad(values, in, in_offset(work, place, 4 * job->value_bytes), valid, job->value_bytes);
    const uint32_t row = (uint32_t)(job->top + place.y) % period * period;
    uint32_t column = (uint32_t)(job->left + 4 * place.x) % period;
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      values[i] = screened(job->quantiser, job->scale, (int)values[i], lifts[row + column]);
      column = column + 1 < period ? column + 1 : 0;
    }
    store_quad(out, out_offset(work, place, 4), values, valid, 1);
  }
}
