// The horizontal pass for float weights, and for integer filters too long for local memory. An item
// is one pixel of the result, and reads the source through the cache. The weights are stored tap by
// tap, so neighbouring threads read neighbouring ones.
#include "device/tiles.cl"
#include "stages/resample/resample_job.h"

KERNEL resample_across_directly(LAUNCH_PARAMETERS) {
  FIND_TILE(AcrossJob);
  const int channels = job->channels;
  const bool in_floats = VALUE_BYTES > 1 || job->between == kBetweenFloats;
  const int between_bytes = job->between == kBetweenBytes ? 1 : 4;
#pragma unroll 1
  for (int item = thread_index(); item < kTileItems; item += GROUP_SIZE) {
    const struct Place pixel = item_of(work, tile, item);
    if (pixel.y >= work.height || pixel.x >= work.width) continue;
    const struct Run run = ((const GLOBAL struct Run*)(control + work.tables[0]))[pixel.x];
    const GLOBAL uint32_t* weight =
        (const GLOBAL uint32_t*)(control + work.tables[0] + job->weights) + pixel.x;
    const GLOBAL uint8_t* from =
        in + (work.in + pixel.y * work.in_pitch + run.first * channels * VALUE_BYTES);

    // Either ints or the bits of floats. For floats, `half_unit` is 0.
    uint32_t sums[4];
#pragma unroll
    for (int c = 0; c < 4; ++c) sums[c] = job->half_unit;
#pragma unroll 2
    for (int k = 0; k < run.count; ++k) {
#pragma unroll
      for (int c = 0; c < 4; ++c) {
        if (c >= channels) continue;
        const uint32_t value = load_value(from + c * VALUE_BYTES, VALUE_BYTES);
        sums[c] = in_floats ? bits_of_float(float_of_bits(sums[c]) +
                                            float_of_bits(*weight) * number_of(value, VALUE_BYTES))
                            : sums[c] + *weight * value;
      }
      weight += job->weights_step;
      from += channels * VALUE_BYTES;
    }

    GLOBAL uint8_t* to = out + out_offset(work, pixel, channels * between_bytes);
#pragma unroll
    for (int c = 0; c < 4; ++c) {
      if (c >= channels) continue;
      uint32_t value = sums[c];
      if (!in_floats) {
        value = (int)value >> job->shift;
        if (between_bytes == 1) value = clamped((int)value, 0, 255);
      } else if (VALUE_BYTES == 2 && job->rounds) {
        value = bits_of_float((float)value_of(float_of_bits(value), 2));
      }
      store_value(to + c * between_bytes, value, between_bytes);
    }
  }
}
