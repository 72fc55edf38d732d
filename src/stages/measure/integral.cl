// What the integral's two passes share. They wait on memory, so one kernel serves every type: a sum
// is 64 bits, whatever they mean.
#include "device/tiles.cl"
#include "stages/doubles.cl"
#include "stages/measure/measure_job.h"

FUNCTION int64_t add_sums(int sum, int64_t a, int64_t b) {
#ifdef HAS_DOUBLES
  if (sum == kSumFloat64) return bits_of_double(double_of_bits(a) + double_of_bits(b));
#endif
  return a + b;
}

FUNCTION void store_sum(int sum, GLOBAL uint8_t* row, uint32_t i, int64_t value) {
  if (sum == kSumInt32) {
    ((GLOBAL uint32_t*)row)[i] = (uint32_t)value;
  } else {
    ((GLOBAL int64_t*)row)[i] = value;
  }
}
