// Makes packed pixels, each from any pixel of the input: borders, nearest-neighbour resizes,
// changes of channels, and strided views. VALUE_BYTES and CHANNELS are the output's. An item is a
// quad.
#include "device/tiles.cl"
#include "stages/copy/copy_job.h"
#include "stages/window.cl"

/// The input's position for output `i`, or a negative number for the fill.
FUNCTION int source_of(const GLOBAL uint8_t* control, int64_t table,
                       const GLOBAL struct Extension* axis, int border, int i) {
  if (table != 0) return ((const GLOBAL int32_t*)(control + table))[i];
  return position_in(*axis, border, i);
}

KERNEL gather(LAUNCH_PARAMETERS) {
  FIND_TILE(GatherJob);
#pragma unroll 1
  for (int item = thread_index(); item < kTileItems; item += GROUP_SIZE) {
    const struct Place place = item_of(work, tile, item);
    const int pixels = pixels_in(work, place);
    if (pixels <= 0) continue;
    const int y = source_of(control, work.tables[1], &job->rows, job->border, place.y);
    uint32_t values[4 * CHANNELS];
#pragma unroll
    for (int pixel = 0; pixel < 4; ++pixel) {
      const int x = source_of(control, work.tables[0], &job->columns, job->border,
                              4 * place.x + min(pixel, pixels - 1));
      const int64_t from = work.in + y * work.in_pitch + x * job->in_step;
#pragma unroll
      for (int c = 0; c < CHANNELS; ++c) {
        const bool filled = x < 0 || y < 0 || (job->filled_channels >> c & 1) != 0;
        values[CHANNELS * pixel + c] =
            filled ? job->fill[c] : load_value(in + (from + job->channel_bytes[c]), VALUE_BYTES);
      }
    }
    store_values(out, out_offset(work, place, 4 * CHANNELS * VALUE_BYTES), values, 1, 4 * CHANNELS,
                 VALUE_BYTES, pixels * CHANNELS);
  }
}
