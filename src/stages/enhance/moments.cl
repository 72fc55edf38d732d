// Sums each tile's values and their squares. An item is a quad.
#include "device/reduce.cl"
#include "device/tiles.cl"
#include "stages/enhance/enhance_job.h"
#include "stages/quads.cl"

KERNEL moments(LAUNCH_PARAMETERS) {
  LOCAL_ARRAY int64_t slots[2 * SUM_SLOTS];
  FIND_TILE(LocalJob);
  int64_t sum = 0;
  int64_t squares = 0;
#pragma unroll 2
  for (int item = thread_index(); item < kTileItems; item += GROUP_SIZE) {
    const struct Place place = item_of(work, tile, item);
    const int pixels = pixels_in(work, place);
    if (pixels <= 0) continue;
    uint32_t values[4];
    load_quad(values, in, in_offset(work, place, 4 * job->value_bytes), pixels, job->value_bytes);
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      const uint32_t value = i < pixels ? values[i] : 0;
      sum += value;
      squares += value * value;
    }
  }
  sum = group_sum(slots, sum);
  squares = group_sum(slots + SUM_SLOTS, squares);
  const uint32_t number = group_index() - work.first_group;
  if (thread_index() == 0 && number < work.tiles) {
    GLOBAL int64_t* own = (GLOBAL int64_t*)(out + work.out) + (int64_t)2 * number;
    own[0] = sum;
    own[1] = squares;
  }
}
