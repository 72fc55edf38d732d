// Looks each colour up in its own table. An item is four values.
#include "device/tiles.cl"
#include "stages/enhance/enhance_job.h"
#include "stages/quads.cl"

KERNEL equalize(LAUNCH_PARAMETERS) {
  FIND_TILE(EqualizeJob);
  const int bytes = job->value_bytes;
  const GLOBAL uint16_t* tables = (const GLOBAL uint16_t*)(side + work.side);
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
      if (channel < job->colours) values[i] = tables[(channel << 8 * bytes) + values[i]];
      channel = channel + 1 < job->channels ? channel + 1 : 0;
    }
    store_quad(out, out_offset(work, place, 4 * bytes), values, valid, bytes);
  }
}
