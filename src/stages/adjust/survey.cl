// What the two kernels of the colour adjustments share. With SURVEY they store no pixels, but the
// sum of each tile's gray levels.
#include "device/reduce.cl"
#include "device/tiles.cl"
#include "stages/adjust/adjust_job.h"

/// The whole group must call this.
FUNCTION void store_tile_sum(LOCAL int64_t* slots, int64_t own, GLOBAL uint8_t* out,
                             struct Work work) {
  const int64_t sum = group_sum(slots, own);
  const uint32_t number = group_index() - work.first_group;
  if (thread_index() == 0 && number < work.tiles) ((GLOBAL int64_t*)(out + work.out))[number] = sum;
}

/// The gray that a step moves away from, unless the step is saturation.
FUNCTION float pivot_of(int kind, const GLOBAL uint8_t* side, struct Work work) {
  return kind == kJobContrast ? *(const GLOBAL float*)(side + work.side) : 0;
}
