// Four values side by side, for kernels that learn the values' size from their job.
#include "device/words.cl"

/// Only the first `valid`, which is at least 1, need exist.
FUNCTION void load_quad(uint32_t* values, const GLOBAL uint8_t* in, int64_t offset, int valid,
                        int value_bytes) {
  uint32_t words[2];
  if (value_bytes == 4) {
    load_words(values, 4, in, offset, 4 * valid);
  } else if (value_bytes == 2) {
    load_words(words, 2, in, offset, 2 * valid);
#pragma unroll
    for (int i = 0; i < 4; ++i) values[i] = value_in(words, 2, i);
  } else {
    load_words(words, 1, in, offset, valid);
#pragma unroll
    for (int i = 0; i < 4; ++i) values[i] = value_in(words, 1, i);
  }
}

/// For values of one or two bytes.
FUNCTION void store_quad(GLOBAL uint8_t* out, int64_t offset, const uint32_t* values, int valid,
                         int value_bytes) {
  if (value_bytes == 2) {
    store_values(out, offset, values, 1, 4, 2, valid);
  } else {
    store_values(out, offset, values, 1, 4, 1, valid);
  }
}
