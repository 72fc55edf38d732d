// Adjusts the colour of uint16 and float32; see `AdjustStage`. An item is a pixel, which goes
// through up to four adjustments in registers. Gray is taken as three equal channels.
#include "stages/adjust/rules.h"
#include "stages/adjust/survey.cl"

KERNEL_FOR(IS_SM120 ? 4 : ANY_GROUPS) adjust_values(LAUNCH_PARAMETERS) {
  FIND_TILE(AdjustJob);
#if SURVEY
  LOCAL_ARRAY int64_t slots[SUM_SLOTS];
  uint32_t sum = 0;  // Of 16 levels at most, each of 25 bits.
#endif
  const int size = job->value_bytes;
  const int colours = job->channels < 3 ? 1 : 3;
  const GLOBAL struct Findings* findings = (const GLOBAL struct Findings*)(side + work.side);
  const bool is_unbounded = !SURVEY && size == 4 && findings->is_unbounded != 0;
#pragma unroll 1
  for (int item = thread_index(); item < kTileItems; item += GROUP_SIZE) {
    const struct Place place = item_of(work, tile, item);
    if (place.y >= work.height || place.x >= work.width) continue;
    const GLOBAL uint8_t* from = in + in_offset(work, place, job->channels * size);
    if (!SURVEY && job->channels > colours) {
      store_value(out + (out_offset(work, place, job->channels * size) + colours * size),
                  load_value(from + colours * size, size), size);
    }
    float rgb[3];
#pragma unroll
    for (int c = 0; c < 3; ++c) {
      rgb[c] = number_of(load_value(from + (c < colours ? c * size : 0), size), size);
      if (!is_unbounded) rgb[c] = within_white(rgb[c], job->white);
    }
    const int count = has_data(rgb) ? job->count : 0;
#pragma unroll 1
    for (int step = 0; step < kMostAdjustments; ++step) {
      if (step >= count) continue;  // As the bound, this aborts PoCL 6.0 with LLVM 18.
      const int kind = job->kinds[step];
      if (is_unbounded) {
        adjust_unbounded(rgb, kind, job->amounts[step],
                         kind == kJobContrast ? findings->unbounded_mean : 0);
      } else {
        adjust_bounded(rgb, kind, job->amounts[step], pivot_of(kind, side, work), job->white);
      }
    }
#if SURVEY
    sum += round_even((colours == 1 ? rgb[0] : gray_of_colour(rgb)) * job->levels_per_unit);
#else
    GLOBAL uint8_t* to = out + out_offset(work, place, job->channels * size);
#pragma unroll
    for (int c = 0; c < 3; ++c) {
      if (c < colours) store_value(to + c * size, value_of(rgb[c], size), size);
    }
#endif
  }
#if SURVEY
  store_tile_sum(slots, sum, out, work);
#endif
}
