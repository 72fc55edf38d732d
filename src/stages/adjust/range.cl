// Finds whether a float image is unbounded, and its mean gray if it is. With SURVEY, each tile of
// pixels writes its `kRangeSums` sums. Without, one tile adds those up and writes the findings.
#include "stages/adjust/rules.h"
#include "stages/adjust/survey.cl"

KERNEL float_range(LAUNCH_PARAMETERS) {
  LOCAL_ARRAY int64_t slots[SUM_SLOTS + kRangeSums];
  FIND_TILE(RangeJob);
  int64_t sums[kRangeSums] = {0};
#if SURVEY
  const int colours = job->channels < 3 ? 1 : 3;
#pragma unroll 1
  for (int item = thread_index(); item < kTileItems; item += GROUP_SIZE) {
    const struct Place place = item_of(work, tile, item);
    if (place.y >= work.height || place.x >= work.width) continue;
    const GLOBAL uint8_t* from = in + in_offset(work, place, job->channels * 4);
    float rgb[3];
#pragma unroll
    for (int c = 0; c < 3; ++c) {
      rgb[c] = float_of_bits(load_value(from + (c < colours ? c * 4 : 0), 4));
      sums[kOutliers] += is_out_of_bounds(rgb[c]) ? 1 : 0;
    }
    add_to_unbounded_mean(rgb, colours, sums);
  }
#pragma unroll
  for (int i = 0; i < kRangeSums; ++i) {
    store_tile_sum(slots, sums[i], out + (int64_t)i * job->tiles * 8, work);
  }
#else
  const GLOBAL int64_t* all = (const GLOBAL int64_t*)(in + work.in);
  LOCAL int64_t* totals = slots + SUM_SLOTS;  // In registers they would spill.
#pragma unroll 1
  for (int i = 0; i < kRangeSums; ++i) {
    int64_t own = 0;
    for (int k = thread_index(); k < job->tiles; k += GROUP_SIZE) own += all[i * job->tiles + k];
    const int64_t total = group_sum(slots, own);
    if (thread_index() == 0) totals[i] = total;
  }
  if (thread_index() == 0 && tile.y == 0) {
#pragma unroll
    for (int i = 0; i < kRangeSums; ++i) sums[i] = totals[i];
    GLOBAL struct Findings* findings = (GLOBAL struct Findings*)(out + work.out);
    findings->unbounded_mean = unbounded_mean(sums);
    findings->is_unbounded = sums[kOutliers] > 0 ? 1 : 0;
  }
#endif
}
