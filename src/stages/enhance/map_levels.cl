// Maps every colour alike; see `TableStage`. An item is four values.
#include "device/tiles.cl"
#include "stages/enhance/rules.h"
#include "stages/quads.cl"

KERNEL map_levels(LAUNCH_PARAMETERS) {
  FIND_TILE(MapLevelsJob);
  const int bytes = job->value_bytes;
  const GLOBAL uint32_t* table = (const GLOBAL uint32_t*)(control + work.tables[0]);
#pragma unroll 1
  for (int item = thread_index(); item < kTileItems; item += GROUP_SIZE) {
    const struct Place place = item_of(work, tile, item);
    const int64_t left = (int64_t)work.width * job->channels - (int64_t)4 * place.x;
    if (place.y >= work.height || left <= 0) continue;
    const int valid = left < 4 ? (int)left : 4;
    uint32_t values[4];
    load_quad(values, in, in_offset(work, place, 4 * bytes), valid, bytes);
    int channel = (int)(4 * (uint32_t)place.x % job->channels);
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      if (channel < job->colours && bytes < 4) values[i] = table[values[i]];
      if (channel < job->colours && bytes == 4) {
        values[i] =
            bits_of_float(mapped_float(float_of_bits(values[i]), job->levels, job->threshold));
      }
      channel = channel + 1 < job->channels ? channel + 1 : 0;
    }
    if (bytes == 4) {
      store_values(out, out_offset(work, place, 16), values, 1, 4, 4, valid);
    } else {
      store_quad(out, out_offset(work, place, 4 * bytes), values, valid, bytes);
    }
  }
}
