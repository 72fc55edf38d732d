// Running sums over a tile's slots, and over the tiles before it. The whole group must call these.
#include "device/tiles.cl"
#include "stages/jpeg/jpeg_job.h"

#define FOR_EACH_SLOT(slot) \
  _Pragma("unroll 1") for (int slot = thread_index(); slot < kJpegSlots; slot += GROUP_SIZE)

/// The highest bit of a sum is a mark, whose meaning depends on how sums are joined.
#define MARK ((uint64_t)1 << 63)
/// Three DC values, 20 bits apart, which wrap at 16 bits.
#define DC_BITS ((uint64_t)0xFFFF << 40 | (uint64_t)0xFFFF << 20 | 0xFFFF)

enum {
  kUntilMark,    ///< Nothing after a mark counts.
  kDcSinceMark,  ///< Nothing before a mark counts.
};

FUNCTION bool is_in_scan(int part, uint32_t scan_bits) {
  return part >= 0 && (uint32_t)part < (scan_bits + kPartBits - 1) / kPartBits;
}

FUNCTION uint64_t joined(int how, uint64_t earlier, uint64_t later) {
  if (how == kUntilMark) return (earlier & MARK) != 0 ? earlier : earlier + later;
  return (later & MARK) != 0 ? later : (earlier + later) & (MARK | DC_BITS);
}

/// Joins each of the first kJpegSlots values with those before it. `sums` has room for twice as
/// many.
FUNCTION void take_running_sums(LOCAL uint64_t* sums, int how) {
  group_barrier();
#pragma unroll 1
  for (int step = 0; 1 << step < kJpegSlots; ++step) {
    const LOCAL uint64_t* from = sums + step % 2 * kJpegSlots;
    LOCAL uint64_t* to = sums + (step + 1) % 2 * kJpegSlots;
    FOR_EACH_SLOT(slot) {
      to[slot] = joined(how, slot >= 1 << step ? from[slot - (1 << step)] : 0, from[slot]);
    }
    group_barrier();
  }
}

FUNCTION uint64_t sum_before_slot(const LOCAL uint64_t* sums, int slot) {
  return slot > 0 ? sums[slot - 1] : 0;
}

/// Joins the totals that an earlier kernel left for the tiles before this one.
FUNCTION uint64_t sum_before_tile(LOCAL uint64_t* sums, int how, const GLOBAL uint8_t* totals,
                                  struct Work work, int tile) {
  const int count = tile < (int)work.tiles ? tile : 0;
  const int each = (count + kJpegSlots - 1) / kJpegSlots;
  FOR_EACH_SLOT(slot) {
    uint64_t sum = 0;
    for (int i = slot * each; i < min(slot * each + each, count); ++i) {
      sum = joined(how, sum, ((const GLOBAL uint64_t*)totals)[i]);
    }
    sums[slot] = sum;
  }
  take_running_sums(sums, how);
  const uint64_t sum = sums[kJpegSlots - 1];
  group_barrier();
  return sum;
}

/// Comes after `take_running_sums`.
FUNCTION void store_tile_total(const LOCAL uint64_t* sums, GLOBAL uint8_t* totals, struct Work work,
                               int tile) {
  if (thread_index() == 0 && tile < (int)work.tiles) {
    ((GLOBAL uint64_t*)totals)[tile] = sums[kJpegSlots - 1];
  }
}
