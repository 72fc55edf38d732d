// Composites on paper. An item is four pixels, done four values at a time.
#include "device/tiles.cl"
#include "stages/halftone/rules.h"
#include "stages/quads.cl"

KERNEL put_on_paper(LAUNCH_PARAMETERS) {
  FIND_TILE(OnPaperJob);
  const int channels = job->channels;
  const int bytes = job->value_bytes;
  const int out_bytes = job->out_value_bytes;
#pragma unroll 1
  for (int item = thread_index(); item < kTileItems; item += GROUP_SIZE) {
    const struct Place place = item_of(work, tile, item);
    const int count = pixels_in(work, place) * channels;
    for (int first = 0; first < count; first += 4) {
      const int valid = min(count - first, 4);
      uint32_t values[4];
      load_quad(values, in, in_offset(work, place, 4 * channels * bytes) + first * bytes, valid,
                bytes);
      float units[4];
#pragma unroll
      for (int i = 0; i < 4; ++i) units[i] = unit_of(number_of(values[i], bytes), job->scale);
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        const float alpha = channels == 4 ? units[3] : channels == 2 ? units[i | 1] : 1;
        values[i] = on_paper(units[i], alpha, out_bytes == 1 ? 255 : 65535, job->paper[i],
                             job->paper_units[i]);
      }
      store_quad(out, out_offset(work, place, 4 * channels * out_bytes) + first * out_bytes, values,
                 valid, out_bytes);
    }
  }
}
