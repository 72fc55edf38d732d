// Gives each pixel a new luminance. An item is a pixel.
#include "device/tiles.cl"
#include "stages/enhance/rules.h"

KERNEL relight(LAUNCH_PARAMETERS) {
  FIND_TILE(RelightJob);
  const int bytes = job->value_bytes;
  const int channels = job->channels;
#pragma unroll 1
  for (int item = thread_index(); item < kTileItems; item += GROUP_SIZE) {
    const struct Place place = item_of(work, tile, item);
    if (place.y >= work.height || place.x >= work.width) continue;
    const int64_t from = in_offset(work, place, channels * bytes);
    uint32_t pixel[4];
#pragma unroll
    for (int c = 0; c < 4; ++c) {
      pixel[c] = c < channels ? load_value(in + (from + c * bytes), bytes) : 0;
    }
    const uint32_t after =
        load_value(side + (work.side + ((int64_t)place.y * work.width + place.x) * bytes), bytes);
    if (channels < 3) {
      pixel[0] = after;
    } else {
      const uint32_t before = luminance_of(pixel[0], pixel[1], pixel[2]);
      const int highest = max(max((int)pixel[0], (int)pixel[1]), (int)pixel[2]);
      const int scale = chroma_scale(before, after, highest, job->white);
#pragma unroll
      for (int c = 0; c < 3; ++c) pixel[c] = relit(pixel[c], before, after, scale);
    }
    const int64_t to = out_offset(work, place, channels * bytes);
#pragma unroll
    for (int c = 0; c < 4; ++c) {
      if (c < channels) store_value(out + (to + c * bytes), pixel[c], bytes);
    }
  }
}
