// The gains at the start of a search. The four blurs take turns with the same local arrays.
#include "device/tiles.cl"
#include "stages/halftone/search_rules.h"

#define SIDE (kBlurSide + 2 * kDotReach)
#define OWN (kBlurSide * kBlurSide / GROUP_SIZE)

KERNEL_FOR(3) search_gains(LAUNCH_PARAMETERS) {
  FIND_TILE(SearchJob);
  LOCAL_ARRAY float values[SIDE * SIDE];
  LOCAL_ARRAY float across[SIDE * kBlurSide];
  const GLOBAL struct Search* search = &job->search;
  const GLOBAL float* slopes = (const GLOBAL float*)(out + (work.out + job->slopes));
  const int top = tile.y * kBlurSide;
  const int left = tile.x * kBlurSide;

  float blurs[4][OWN];  // Of the three slopes, and of the errors.
#pragma unroll
  for (int plane = 0; plane < 4; ++plane) {
    const int reach = plane < 3 ? kBlurReach : kDotReach;
    const int span = kBlurSide + 2 * reach;
    const GLOBAL float* weights = plane < 3 ? search->blurs.window : search->blurs.effect;
    for (int i = thread_index(); i < span * span; i += GROUP_SIZE) {
      const int y = top - reach + i / span;
      const int x = left - reach + i % span;
      const int64_t cell = (int64_t)y * work.width + x;
      float value = 0;
      if (y >= 0 && y < work.height && x >= 0 && x < work.width) {
        const GLOBAL uint16_t* row = (const GLOBAL uint16_t*)(in + work.in + y * work.in_pitch);
        value = plane < 3 ? slopes[(int64_t)plane * work.height * work.width + cell]
                          : tone_error(search->quantiser, row[x], out[work.out + cell]);
      }
      values[i] = value;
    }
    group_barrier();
    for (int i = thread_index(); i < span * kBlurSide; i += GROUP_SIZE) {
      across[i] = blurred(&values[i / kBlurSide * span + i % kBlurSide + reach], 1, weights, reach);
    }
    group_barrier();
#pragma unroll
    for (int k = 0; k < OWN; ++k) {
      const int at = k * GROUP_SIZE + thread_index() + reach * kBlurSide;
      blurs[plane][k] = blurred(&across[at], kBlurSide, weights, reach);
    }
  }

#pragma unroll
  for (int k = 0; k < OWN; ++k) {
    const int y = top + (k * GROUP_SIZE + thread_index()) / kBlurSide;
    const int x = left + thread_index() % kBlurSide;
    if (y >= work.height || x >= work.width) continue;
    const int position = ((const GLOBAL uint16_t*)(in + work.in + y * work.in_pitch))[x];
    const float gain =
        gain_of(search, position, blurs[3][k], blurs[0][k], blurs[1][k], blurs[2][k]);
    ((GLOBAL int16_t*)(out + (work.out + job->gains)))[(int64_t)y * work.width + x] =
        (int16_t)gain_after(round_even(gain), 0);
  }
}
