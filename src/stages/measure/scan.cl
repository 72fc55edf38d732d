// What the passes of a prefix sum share. No group waits for another: each pass is a launch.
#include "device/tiles.cl"
#include "stages/measure/measure_job.h"

// SUM is kSumInt32, kSumInt64 or kSumFloat32.
#if SUM == 0
typedef uint32_t Sum;
#elif SUM == 1
typedef unsigned long Sum;
#else
typedef float Sum;
#endif

/// Result `i`. The passes read and write results through this one pointer.
FUNCTION GLOBAL Sum* result_at(GLOBAL uint8_t* out, struct Work work, int64_t i) {
  return (GLOBAL Sum*)(out + work.out) + i;
}

/// One thread's part: replaces each of `count` totals, a multiple of 8, with the sum of those
/// before it, from `sum` on. A total that is `closed` starts afresh. Returns the sum of all.
FUNCTION Sum chain(LOCAL Sum* totals, const LOCAL uint8_t* closed, int count, Sum sum) {
#pragma unroll 1
  for (int first = 0; first < count; first += 8) {
    // Loading first keeps the wait for local memory out of the chain of additions.
    Sum own[8];
    bool fresh[8];
#pragma unroll
    for (int i = 0; i < 8; ++i) {
      own[i] = totals[first + i];
      fresh[i] = closed[first + i] != 0;
    }
#pragma unroll
    for (int i = 0; i < 8; ++i) {
      totals[first + i] = sum;
      sum = fresh[i] ? own[i] : sum + own[i];
    }
  }
  return sum;
}
