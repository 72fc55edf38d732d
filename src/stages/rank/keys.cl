// Reading a median's input, and writing its output, as keys. The host's side is keys.h.
#include "device/tiles.cl"
#include "stages/rank/median_job.h"

FUNCTION uint32_t load_key(const GLOBAL uint8_t* from, int value_bytes) {
  const uint32_t bits = load_value(from, value_bytes);
  return value_bytes == 4 ? (bits ^ (-(bits >> 31) | 0x80000000)) - kNegativeNans : bits;
}

FUNCTION void store_key(GLOBAL uint8_t* to, uint32_t key, int value_bytes) {
  const uint32_t flipped = key + kNegativeNans;
  store_value(to, value_bytes == 4 ? flipped ^ (-(~flipped >> 31) | 0x80000000) : key, value_bytes);
}

/// Where the first row of the windows of output row `y` is. Any `y` gives a row that exists.
FUNCTION int64_t row_offset(struct MedianJob job, int y) {
  return job.work.in + clamped(job.top + y, 0, job.in_height - 1) * job.work.in_pitch;
}

/// The same for a column, within its row.
FUNCTION int64_t column_offset(struct MedianJob job, int x, int channel) {
  const int value = clamped(job.left + x, 0, job.in_width - 1) * job.channels + channel;
  return (int64_t)value * job.value_bytes;
}
