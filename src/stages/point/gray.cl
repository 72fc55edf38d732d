// RGB or RGBA to gray. This mostly reads, and a quad would be too little for a thread to have on
// its way, so an item is 16 bytes of the output. The fixed weights sum to 2^16, so uint16 fits
// uint32.
#include "device/tiles.cl"
#include "stages/point/point_job.h"

#define PIXELS (16 / VALUE_BYTES)
#define WORDS (4 * CHANNELS)

FUNCTION uint32_t gray_of(const GLOBAL struct GrayJob* job, const uint32_t* words, int pixel,
                          int in_float) {
  const uint32_t r = value_in(words, VALUE_BYTES, CHANNELS * pixel);
  const uint32_t g = value_in(words, VALUE_BYTES, CHANNELS * pixel + 1);
  const uint32_t b = value_in(words, VALUE_BYTES, CHANNELS * pixel + 2);
  if (!in_float) return (job->fixed[0] * r + job->fixed[1] * g + job->fixed[2] * b + 32768) >> 16;
  const float sum = job->real[0] * number_of(r, VALUE_BYTES) +
                    job->real[1] * number_of(g, VALUE_BYTES) +
                    job->real[2] * number_of(b, VALUE_BYTES);
  return VALUE_BYTES == 4 ? bits_of_float(sum) : (uint32_t)sum;
}

KERNEL gray(LAUNCH_PARAMETERS) {
  FIND_TILE(GrayJob);
#pragma unroll 1
  for (int i = thread_index(); i < kTileItems; i += GROUP_SIZE) {
    const struct Place item = item_of(work, tile, i);
    const int pixels = min(work.width - PIXELS * item.x, PIXELS);
    if (item.y >= work.height || pixels <= 0) continue;
    uint32_t words[WORDS];
    load_words(words, WORDS, in, in_offset(work, item, 4 * WORDS), pixels * CHANNELS * VALUE_BYTES);
    uint32_t values[PIXELS];
    if (VALUE_BYTES == 4 || job->in_float) {
#pragma unroll
      for (int pixel = 0; pixel < PIXELS; ++pixel) values[pixel] = gray_of(job, words, pixel, 1);
    } else {
#pragma unroll
      for (int pixel = 0; pixel < PIXELS; ++pixel) values[pixel] = gray_of(job, words, pixel, 0);
    }
    store_values(out, out_offset(work, item, 16), values, 1, PIXELS, VALUE_BYTES, pixels);
  }
}
