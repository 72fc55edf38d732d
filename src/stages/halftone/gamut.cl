// From RGB to the colours that a palette can mix. An item is four pixels.
#include "device/tiles.cl"
#include "stages/halftone/rules.h"

KERNEL gamut(LAUNCH_PARAMETERS) {
  FIND_TILE(GamutJob);
  const GLOBAL int32_t* nodes = (const GLOBAL int32_t*)(control + work.tables[0]);
#pragma unroll 1
  for (int item = thread_index(); item < kTileItems; item += GROUP_SIZE) {
    const struct Place place = item_of(work, tile, item);
    const int valid = pixels_in(work, place);
    if (valid <= 0) continue;
    uint32_t words[3];
    load_words(words, 3, in, in_offset(work, place, 12), 3 * valid);
    uint32_t colours[4] = {words[0], funnel(words[0], words[1], 3), funnel(words[1], words[2], 2),
                           words[2] >> 8};
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      colours[i] = i < valid ? colour_to_diffuse(nodes, job->pure_count, colours[i] & 0xFFFFFF) : 0;
    }
    store_words(out, out_offset(work, place, 16), colours, 4, 4 * valid);
  }
}
