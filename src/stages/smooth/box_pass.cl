// One pass of `PillowBlurStage`. An item is four values of a row.
#include "device/tiles.cl"
#include "stages/quads.cl"
#include "stages/smooth/rules.h"

KERNEL box_pass(LAUNCH_PARAMETERS) {
  FIND_TILE(BoxPassJob);
  const int channels = job->channels;
  const int reach = job->box.radius + 1;
  const int64_t step = job->is_vertical ? work.in_pitch : channels;
#pragma unroll 1
  for (int item = thread_index(); item < kTileItems; item += GROUP_SIZE) {
    const struct Place place = item_of(work, tile, item);
    const int64_t remaining = (int64_t)work.width * channels - (int64_t)4 * place.x;
    if (place.y >= work.height || remaining <= 0) continue;
    const int valid = remaining < 4 ? (int)remaining : 4;
    const int y = job->top + place.y;
    uint32_t values[4];
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      const int column = job->left * channels + 4 * place.x + min(i, valid - 1);
      const int at = job->is_vertical ? y : column / channels;
      const GLOBAL uint8_t* line = in + (work.in + y * work.in_pitch + column - at * step);
      uint32_t inner = 0;
      for (int k = 1 - reach; k < reach; ++k) {
        inner += line[clamped(at + k, 0, job->length - 1) * step];
      }
      values[i] =
          box_mean(job->box, inner,
                   line[max(at - reach, 0) * step] + line[min(at + reach, job->length - 1) * step]);
    }
    store_quad(out, out_offset(work, place, 4), values, valid, 1);
  }
}
