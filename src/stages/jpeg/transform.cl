// The inverse DCT. A slot is a block, which stays in one thread's registers.
#include "codecs/jpeg/rules.h"
#include "stages/jpeg/slots.cl"

KERNEL jpeg_transform(LAUNCH_PARAMETERS) {
  FIND_TILE(JpegTransformJob);
  FOR_EACH_SLOT(slot) {
    const uint32_t number = (uint32_t)tile.y * kJpegSlots + slot;
    const int y = (int)(number / work.width);
    const int x = (int)(number % work.width);
    if (y >= work.height) continue;
    const int across = job->across_log2;
    const int in_mcu = ((y & job->down_log2) << across) + (x & across);
    const int64_t from = work.in + (y >> job->down_log2) * work.in_pitch +
                         128 * (int64_t)((x >> across) * job->mcu_blocks + in_mcu);
    uint32_t stored[32];
    uint32_t steps[32];
    load_aligned_words(stored, 32, in + from);
    load_aligned_words(steps, 32, (const GLOBAL uint8_t*)job->quantisation);
    int values[64];
#pragma unroll
    for (int i = 0; i < 64; ++i) {
      const int place = zigzag_place(i / 8, i % 8);
      values[i] = (int16_t)value_in(stored, 2, place) * (int)value_in(steps, 2, place);
    }
    if (!transform_block(values)) {
      max_to_global(&((GLOBAL struct JpegStatus*)(out + (work.out + job->status)))->is_damaged, 1);
    }
#pragma unroll
    for (int row = 0; row < 8; ++row) {
      const int* samples = values + 8 * row;
      uint2 words;
      words.x = samples[0] | samples[1] << 8 | samples[2] << 16 | (uint32_t)samples[3] << 24;
      words.y = samples[4] | samples[5] << 8 | samples[6] << 16 | (uint32_t)samples[7] << 24;
      *(GLOBAL uint2*)(out + (work.out + (8 * y + row) * work.out_pitch + 8 * x)) = words;
    }
  }
}
