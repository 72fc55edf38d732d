// Arithmetic between the last channel and the others; see `AlphaStage`. An item is a quad.
#include "device/tiles.cl"
#include "stages/point/point_job.h"

#define QUAD_WORDS (VALUE_BYTES * CHANNELS)

FUNCTION uint32_t of_bytes(int action, uint32_t value, uint32_t last) {
  if (action == kJobPremultiply) return (value * last + 127) / 255;
  if (action == kJobInkToRgb) return ((255 - value) * (255 - last) + 127) / 255;
  return last == 0 ? value : min(255 * value / last, 255U);
}

FUNCTION float of_numbers(int action, float value, float last) {
  if (action == kJobPremultiply) return value * last;
  return last > 0 ? value / last : 0;
}

KERNEL_FOR(IS_SM120 ? 4 : ANY_GROUPS) alpha(LAUNCH_PARAMETERS) {
  FIND_TILE(AlphaJob);
#pragma unroll 1
  for (int item = thread_index(); item < kTileItems; item += GROUP_SIZE) {
    const struct Place place = item_of(work, tile, item);
    const int pixels = pixels_in(work, place);
    if (pixels <= 0) continue;
    uint32_t words[QUAD_WORDS];
    load_words(words, QUAD_WORDS, in, in_offset(work, place, 4 * QUAD_WORDS), pixels * QUAD_WORDS);

    uint32_t values[4 * CHANNELS];
#pragma unroll
    for (int i = 0; i < 4 * CHANNELS; ++i) {
      const int last_index = i | (CHANNELS - 1);
      const uint32_t value = value_in(words, VALUE_BYTES, i);
      const uint32_t last = value_in(words, VALUE_BYTES, last_index);
      if (VALUE_BYTES == 1 && job->out_value_bytes == 1) {
        values[i] = i == last_index ? value : of_bytes(job->action, value, last);
      } else {
        float number = number_of(value, VALUE_BYTES);
        if (i != last_index) number = of_numbers(job->action, number, number_of(last, VALUE_BYTES));
        values[i] = value_of(number, job->out_value_bytes);
      }
    }

#if VALUE_BYTES == 1 && CHANNELS == 4
    if (job->action == kJobInkToRgb) {
#pragma unroll
      for (int i = 0; i < 12; ++i) values[i] = values[i + i / 3];
      store_values(out, out_offset(work, place, 12), values, 1, 12, 1, 3 * pixels);
      continue;
    }
#endif
    if (VALUE_BYTES != 2 && job->out_value_bytes == 1) {
      store_values(out, out_offset(work, place, 4 * CHANNELS), values, 1, 4 * CHANNELS, 1,
                   pixels * CHANNELS);
    } else if (VALUE_BYTES == 4 && job->out_value_bytes == 2) {
      store_values(out, out_offset(work, place, 8 * CHANNELS), values, 1, 4 * CHANNELS, 2,
                   pixels * CHANNELS);
    } else {
      store_values(out, out_offset(work, place, 16 * CHANNELS), values, 1, 4 * CHANNELS, 4,
                   pixels * CHANNELS);
    }
  }
}
