// A quarter of a search's sweep: every other tile of every other row. In each phase a few threads
// choose swaps, and then all add their changes, each to the cells at one place in a 16x16 grid.
#include "device/tiles.cl"
#include "stages/halftone/search_rules.h"

#define SIDE (kMaskSide + 2 * kSwapReach)

FUNCTION int cell_of(int site) {
  return (site / kMaskSide + kSwapReach) * SIDE + site % kMaskSide + kSwapReach;
}

/// `swap` is 16 times the site, 8 more if its pixel is lowered, and the neighbour's number.
FUNCTION void add_change(LOCAL int16_t* gains, const LOCAL int16_t* effects, int swap) {
  const int top = (swap >> 4) / kMaskSide;
  const int left = (swap >> 4) % kMaskSide;
  const int sign = (swap & 8) != 0 ? -1 : 1;
  for (int own = thread_index(); own < 256; own += GROUP_SIZE) {
    for (int y = (own / 16 - top) & 15; y < kSwapSide; y += 16) {
      for (int x = (own - left) & 15; x < kSwapSide; x += 16) {
        LOCAL int16_t* gain = gains + (top + y) * SIDE + left + x;
        *gain = (int16_t)gain_after(
            *gain, sign * change_at(effects, y - kSwapReach, x - kSwapReach, swap & 7));
      }
    }
  }
}

KERNEL search_sweep(LAUNCH_PARAMETERS) {
  FIND_TILE(SearchJob);
  LOCAL_ARRAY int16_t gains[SIDE * SIDE];
  LOCAL_ARRAY uint8_t dots[SIDE * SIDE];
  LOCAL_ARRAY int16_t effects[kEffectsSide * kEffectsSide];
  LOCAL_ARRAY uint16_t tried[kMostPhases];
  LOCAL_ARRAY int32_t swaps[kPhaseSites];
  const GLOBAL int32_t* sites = (const GLOBAL int32_t*)(control + work.tables[0]);
  GLOBAL int16_t* all_gains = (GLOBAL int16_t*)(out + job->gains);
  const int side_cost = job->search.side_cost;
  const int corner_cost = job->search.corner_cost;
  const int phases = job->search.phases;
  const int tile_y = 2 * tile.y + job->odd_rows;
  const int tile_x = 2 * tile.x + job->odd_columns;
  const int shift = shift_of(job->search.seed, job->sweep, tile_y, tile_x);
  const int origin = origin_of(job->search.seed, job->sweep);
  const int top = tile_y * kMaskSide - origin / kMaskSide - kSwapReach;
  const int left = tile_x * kMaskSide - origin % kMaskSide - kSwapReach;
  const int height = top + kSwapReach < work.height ? work.height : 0;

  for (int i = thread_index(); i < SIDE * SIDE; i += GROUP_SIZE) {
    const int y = top + i / SIDE;
    const int x = left + i % SIDE;
    const bool inside = y >= 0 && y < height && x >= 0 && x < work.width;
    gains[i] = inside ? all_gains[(int64_t)y * work.width + x] : (int16_t)0;
    dots[i] = inside ? out[job->dots + (int64_t)y * work.width + x] : (uint8_t)kDotFixed;
  }
  for (int i = thread_index(); i < kEffectsSide * kEffectsSide; i += GROUP_SIZE) {
    effects[i] = (int16_t)((const GLOBAL int32_t*)(control + work.tables[1]))[i];
  }
  group_barrier();
  for (int phase = thread_index(); phase < phases; phase += GROUP_SIZE) {
    int slots = 0;
    for (int slot = 0; slot < kPhaseSites && sites[phase * kPhaseSites + slot] >= 0; ++slot) {
      const int at = cell_of(shifted(sites[phase * kPhaseSites + slot], shift));
      const int best = best_swap(gains + at, dots + at, SIDE, side_cost, corner_cost);
      if (dots[at] != kDotFixed && best >> 3 < near_miss_of(job->sweep)) slots |= 1 << slot;
    }
    tried[phase] = (uint16_t)slots;
  }

#pragma unroll 1
  for (int phase = 0; phase < phases; ++phase) {
    group_barrier();
    const int slots = tried[phase];
    if (thread_index() < kPhaseSites && (slots >> thread_index() & 1) != 0) {
      const int site = shifted(sites[phase * kPhaseSites + thread_index()], shift);
      const int at = cell_of(site);
      const int best = best_swap(gains + at, dots + at, SIDE, side_cost, corner_cost);
      const int dot = dots[at];
      swaps[thread_index()] = best < 0 ? 16 * site + (dot == kDotHigh ? 8 : 0) + (best & 7) : -1;
      if (best < 0) {
        dots[at] = (uint8_t)(kDotLow + kDotHigh - dot);
        dots[at + neighbour_at(best & 7, SIDE)] = (uint8_t)dot;
      }
    }
    group_barrier();
    for (int slot = 0; slots >> slot != 0; ++slot) {
      if ((slots >> slot & 1) != 0 && swaps[slot] >= 0) add_change(gains, effects, swaps[slot]);
    }
  }
  group_barrier();

  for (int i = thread_index(); i < SIDE * SIDE; i += GROUP_SIZE) {
    const int y = top + i / SIDE;
    const int x = left + i % SIDE;
    if (y < 0 || y >= height || x < 0 || x >= work.width) continue;
    all_gains[(int64_t)y * work.width + x] = gains[i];
    out[job->dots + (int64_t)y * work.width + x] = dots[i];
  }
}
