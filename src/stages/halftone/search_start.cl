// Before a search: what the first diffusion takes, and each window's slopes.
#include "device/tiles.cl"
#include "stages/halftone/search_rules.h"

#define SIDE (kBlurSide + 2 * kBlurReach)

KERNEL search_start(LAUNCH_PARAMETERS) {
  FIND_TILE(SearchJob);
  LOCAL_ARRAY float values[SIDE * SIDE];
  LOCAL_ARRAY float across[3][SIDE * kBlurSide];
  const GLOBAL struct Search* search = &job->search;
  const GLOBAL int32_t* ranks =
      (const GLOBAL int32_t*)(control + work.tables[0]) + kMostPhases * kPhaseSites;
  const int top = tile.y * kBlurSide;
  const int left = tile.x * kBlurSide;

#pragma unroll
  for (int plane = 0; plane < 3; ++plane) {
    for (int i = thread_index(); i < SIDE * SIDE; i += GROUP_SIZE) {
      const int y = top - kBlurReach + i / SIDE;
      const int x = left - kBlurReach + i % SIDE;
      int position = 0;
      if (y >= 0 && y < work.height && x >= 0 && x < work.width) {
        position = ((const GLOBAL uint16_t*)(in + work.in + y * work.in_pitch))[x];
      }
      const float unit = unit_at(search, position);
      values[i] = plane == 2 ? grain_at(search, position) : unit * (plane == 1 ? unit : 1);
    }
    group_barrier();
    for (int i = thread_index(); i < SIDE * kBlurSide; i += GROUP_SIZE) {
      const int at = i / kBlurSide * SIDE + i % kBlurSide + kBlurReach;
      across[plane][i] = blurred(&values[at], 1, search->blurs.window, kBlurReach);
    }
    group_barrier();
  }
  for (int i = thread_index(); i < kBlurSide * kBlurSide; i += GROUP_SIZE) {
    const int y = top + i / kBlurSide;
    const int x = left + i % kBlurSide;
    if (y >= work.height || x >= work.width) continue;
    float three[3];
#pragma unroll
    for (int plane = 0; plane < 3; ++plane) {
      three[plane] = blurred(&across[plane][i + kBlurReach * kBlurSide], kBlurSide,
                             search->blurs.window, kBlurReach);
    }
    find_slopes(&three[0], &three[1], &three[2]);
    const int64_t cell = (int64_t)y * work.width + x;
#pragma unroll
    for (int plane = 0; plane < 3; ++plane) {
      ((GLOBAL float*)(out + (work.out +
                              job->slopes)))[(int64_t)plane * work.height * work.width + cell] =
          has_window(y, x, work.height, work.width) ? three[plane] : 0;
    }

    const int site = shifted(y % kMaskSide * kMaskSide + x % kMaskSide,
                             shift_of(search->seed, -1, y / kMaskSide, x / kMaskSide));
    const int position = ((const GLOBAL uint16_t*)(in + work.in + y * work.in_pitch))[x];
    ((GLOBAL uint16_t*)(out + (work.out + job->starts)))[cell] =
        (uint16_t)start_of(search->quantiser, position, ranks[site]);
  }
}
