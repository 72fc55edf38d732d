// A quarter of a search's sweep: every other tile of every other row.
//
// Most phases swap nothing, so a round tries the sites of the next AHEAD phases at once, and keeps
// the swaps of the first that has any. Then all threads add their changes, each to the cells at one
// place in a 16x16 grid.
#include "device/tiles.cl"
#include "stages/halftone/search_rules.h"

#define SIDE (kMaskSide + 2 * kSwapReach)
#define AHEAD 16
/// A seat has one site of every AHEAD-th phase.
#define SEATS (AHEAD * kPhaseSites)
/// This many of a thread's cells are loaded at once.
#define LOADS 10

FUNCTION int cell_of(int site) {
  return (site / kMaskSide + kSwapReach) * SIDE + site % kMaskSide + kSwapReach;
}

FUNCTION int lowest_bit(uint32_t bits) { return count_ones(~bits & (bits - 1)); }

/// `swap` is 16 times the site, 8 more if its pixel is lowered, and the neighbour's number.
FUNCTION void add_change(LOCAL int16_t* gains, const LOCAL int16_t* effects, uint32_t swap) {
  const int top = (int)(swap / 16 / kMaskSide);
  const int left = (int)(swap / 16 % kMaskSide);
  const int sign = (swap & 8) != 0 ? -1 : 1;
#pragma unroll
  for (int first = 0; first < 256; first += GROUP_SIZE) {
    const int y = ((first + thread_index()) / 16 - top) & 15;
    const int x = (thread_index() - left) & 15;
    LOCAL int16_t* own = gains + (top + y) * SIDE + left + x;
    int changed[4];
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      const int dy = i / 2 * 16;
      const int dx = i % 2 * 16;
      if (y + dy >= kSwapSide || x + dx >= kSwapSide) continue;
      const int change = change_at(effects, y + dy - kSwapReach, x + dx - kSwapReach, swap & 7);
      changed[i] = gain_after(own[dy * SIDE + dx], sign * change);
    }
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      const int dy = i / 2 * 16;
      const int dx = i % 2 * 16;
      if (y + dy < kSwapSide && x + dx < kSwapSide) own[dy * SIDE + dx] = (int16_t)changed[i];
    }
  }
}

/// Where cell `i` of the tile is in the planes, or -1.
FUNCTION int64_t place_of(int i, struct Place corner, int height, int width) {
  const int y = corner.y + i / SIDE;
  const int x = corner.x + i % SIDE;
  const bool inside = i < SIDE * SIDE && y >= 0 && y < height && x >= 0 && x < width;
  return inside ? (int64_t)y * width + x : -1;
}

KERNEL search_sweep(LAUNCH_PARAMETERS) {
  FIND_TILE(SearchJob);
  LOCAL_ARRAY int16_t gains[SIDE * SIDE];
  LOCAL_ARRAY uint8_t dots[SIDE * SIDE];
  LOCAL_ARRAY int16_t effects[kEffectsSide * kEffectsSide];
  LOCAL_ARRAY uint32_t tried[SEATS];  // A bit for each of the seat's sites.
  LOCAL_ARRAY uint32_t swaps[SEATS];
  // For even and odd rounds: a bit for each site that has a swap, and last for each such phase.
  LOCAL_ARRAY uint32_t found[2][AHEAD + 1];
  const GLOBAL int32_t* sites = (const GLOBAL int32_t*)(control + work.tables[0]);
  GLOBAL int16_t* all_gains = (GLOBAL int16_t*)(out + (work.out + job->gains));
  GLOBAL uint8_t* all_dots = out + work.out;
  const int side_cost = job->search.side_cost;
  const int corner_cost = job->search.corner_cost;
  const int phases = job->search.phases;
  const int tile_y = 2 * tile.y + job->odd_rows;
  const int tile_x = 2 * tile.x + job->odd_columns;
  const int shift = shift_of(job->search.seed, job->sweep, tile_y, tile_x);
  const int origin = origin_of(job->search.seed, job->sweep);
  struct Place corner;
  corner.y = tile_y * kMaskSide - origin / kMaskSide - kSwapReach;
  corner.x = tile_x * kMaskSide - origin % kMaskSide - kSwapReach;
  const int height = corner.y + kSwapReach < work.height ? work.height : 0;

#pragma unroll 1
  for (int first = thread_index(); first < SIDE * SIDE; first += LOADS * GROUP_SIZE) {
    int16_t gain[LOADS];
    uint8_t dot[LOADS];
#pragma unroll
    for (int k = 0; k < LOADS; ++k) {
      const int64_t place = place_of(first + k * GROUP_SIZE, corner, height, work.width);
      gain[k] = place >= 0 ? all_gains[place] : (int16_t)0;
      dot[k] = place >= 0 ? all_dots[place] : (uint8_t)kDotFixed;
    }
#pragma unroll
    for (int k = 0; k < LOADS; ++k) {
      if (first + k * GROUP_SIZE >= SIDE * SIDE) continue;
      gains[first + k * GROUP_SIZE] = gain[k];
      dots[first + k * GROUP_SIZE] = dot[k];
    }
  }
  for (int i = thread_index(); i < kEffectsSide * kEffectsSide; i += GROUP_SIZE) {
    effects[i] = (int16_t)((const GLOBAL int32_t*)(control + work.tables[1]))[i];
  }
  if (thread_index() <= AHEAD) found[0][thread_index()] = 0;
  group_barrier();
#pragma unroll 1
  for (int seat = thread_index(); seat < SEATS; seat += GROUP_SIZE) {
    uint32_t bits = 0;
#pragma unroll 4
    for (int turn = 0; turn < kMostPhases / AHEAD; ++turn) {
      const int site = sites[turn * SEATS + seat];
      const int at = cell_of(shifted(site, shift));
      const int best = best_swap(gains + at, dots + at, SIDE, side_cost, corner_cost);
      if (site >= 0 && dots[at] != kDotFixed && best >> 3 < near_miss_of(job->sweep)) {
        bits |= 1U << turn;
      }
    }
    tried[seat] = bits;
  }

  int next = 0;
  int parity = 0;
  do {
#pragma unroll 1
    for (int seat = thread_index(); seat < SEATS; seat += GROUP_SIZE) {
      const int ahead = (seat / kPhaseSites - next) & (AHEAD - 1);
      const int turn = (next + ahead) / AHEAD;
      if ((tried[seat] >> turn & 1) == 0) continue;
      const int site = shifted(sites[turn * SEATS + seat], shift);
      const int at = cell_of(site);
      const int best = best_swap(gains + at, dots + at, SIDE, side_cost, corner_cost);
      if (best >= 0) continue;
      swaps[seat] = 16 * site + (dots[at] == kDotHigh ? 8 : 0) + (best & 7);
      if (add_to_local(&found[parity][ahead], 1U << seat % kPhaseSites) == 0) {
        add_to_local(&found[parity][AHEAD], 1U << ahead);
      }
    }
    group_barrier();
    const int ahead = lowest_bit(found[parity][AHEAD] | 1U << (AHEAD - 1));
    const uint32_t slots = found[parity][ahead];
    const LOCAL uint32_t* chosen = swaps + (next + ahead) % AHEAD * kPhaseSites;
    parity = 1 - parity;
    next += ahead + 1;
    if (thread_index() <= AHEAD) found[parity][thread_index()] = 0;
    if (thread_index() < kPhaseSites && (slots >> thread_index() & 1) != 0) {
      const uint32_t swap = chosen[thread_index()];
      const int at = cell_of((int)(swap / 16));
      const bool is_lowered = (swap & 8) != 0;
      dots[at] = is_lowered ? kDotLow : kDotHigh;
      dots[at + neighbour_at(swap & 7, SIDE)] = is_lowered ? kDotHigh : kDotLow;
    }
#pragma unroll 1
    for (uint32_t left = slots; left != 0; left &= left - 1) {
      add_change(gains, effects, chosen[lowest_bit(left)]);
    }
    group_barrier();
  } while (next < phases);

#pragma unroll 4
  for (int i = thread_index(); i < SIDE * SIDE; i += GROUP_SIZE) {
    const int64_t place = place_of(i, corner, height, work.width);
    if (place < 0) continue;
    all_gains[place] = gains[i];
    all_dots[place] = dots[i];
  }
}
