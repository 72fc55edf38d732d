// The integral's second pass, which sums the output's rows in place. Pieces of a group's rows pass
// through local memory, so that threads load and store along rows, and each sums a row of its own.
#include "stages/measure/integral.cl"

/// In values. Any number of channels divides it.
#define PIECE 96
#define SUMS_PER_THREAD ((4 * kIntegralRows + GROUP_SIZE - 1) / GROUP_SIZE)

KERNEL integral_across(LAUNCH_PARAMETERS) {
  LOCAL_ARRAY int64_t piece[kIntegralRows][PIECE + 1];
  FIND_TILE(IntegralJob);
  const int sum = job->sum;
  const int channels = job->channels;
  const int rows = work.height - tile.y * kIntegralRows;
  const int64_t top = work.out + (int64_t)tile.y * kIntegralRows * work.out_pitch;
  int64_t totals[SUMS_PER_THREAD];
#pragma unroll
  for (int i = 0; i < SUMS_PER_THREAD; ++i) totals[i] = 0;

  uint32_t left = 0;
  do {
#pragma unroll 4
    for (int i = thread_index(); i < kIntegralRows * PIECE; i += GROUP_SIZE) {
      const uint32_t x = left + i % PIECE;
      int64_t value = 0;
      if (i / PIECE < rows && x < (uint32_t)work.width) {
        const GLOBAL uint8_t* row = out + (top + i / PIECE * work.out_pitch);
        value =
            sum == kSumInt32 ? ((const GLOBAL uint32_t*)row)[x] : ((const GLOBAL int64_t*)row)[x];
      }
      piece[i / PIECE][i % PIECE] = value;
    }
    group_barrier();
#pragma unroll
    for (int i = 0; i < SUMS_PER_THREAD; ++i) {
      const int lane = i * GROUP_SIZE + thread_index();
      LOCAL int64_t* row = piece[lane % kIntegralRows];
      if (lane / kIntegralRows >= channels) continue;
      for (int x = lane / kIntegralRows; x < PIECE; x += channels) {
        totals[i] = add_sums(sum, totals[i], row[x]);
        row[x] = totals[i];
      }
    }
    group_barrier();
    // A thread stores the places that it fills next, so no barrier need follow.
#pragma unroll 4
    for (int i = thread_index(); i < kIntegralRows * PIECE; i += GROUP_SIZE) {
      const uint32_t x = left + i % PIECE;
      if (i / PIECE < rows && x < (uint32_t)work.width) {
        store_sum(sum, out + (top + i / PIECE * work.out_pitch), x, piece[i / PIECE][i % PIECE]);
      }
    }
    left += PIECE;
  } while (left < (uint32_t)work.width);
}
