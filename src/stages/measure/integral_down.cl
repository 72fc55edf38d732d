// The integral's first pass. A thread sums a column downwards, into the output.
#include "stages/measure/integral.cl"

#define ROWS_AT_ONCE 8

FUNCTION int64_t as_sum(int sum, uint32_t value, int value_bytes) {
#ifdef HAS_DOUBLES
  if (sum == kSumFloat64) return bits_of_double((double)number_of(value, value_bytes));
#endif
  return value;
}

KERNEL integral_down(LAUNCH_PARAMETERS) {
  FIND_TILE(IntegralJob);
  const int sum = job->sum;
  const int value_bytes = job->value_bytes;
#pragma unroll 1
  for (int item = thread_index(); item < kLargestGroup; item += GROUP_SIZE) {
    const uint32_t x = (uint32_t)tile.x * kLargestGroup + item;
    if (tile.y > 0 || x >= (uint32_t)work.width) continue;
    const int64_t column = (int64_t)x - job->channels;
    int64_t total = 0;
#pragma unroll 1
    for (int top = 0; top < work.height; top += ROWS_AT_ONCE) {
      uint32_t values[ROWS_AT_ONCE];
#pragma unroll
      for (int i = 0; i < ROWS_AT_ONCE; ++i) {
        const int y = top + i;
        const int64_t from = work.in + (y - 1) * work.in_pitch + column * value_bytes;
        values[i] =
            column >= 0 && y > 0 && y < work.height ? load_value(in + from, value_bytes) : 0;
      }
#pragma unroll
      for (int i = 0; i < ROWS_AT_ONCE; ++i) {
        total = add_sums(sum, total, as_sum(sum, values[i], value_bytes));
        if (top + i < work.height) {
          store_sum(sum, out + (work.out + (top + i) * work.out_pitch), x, total);
        }
      }
    }
  }
}
