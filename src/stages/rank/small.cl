// The median of a square of SIDE 3, 5 or 7, by a sorting network in registers.
//
// A group stages its tile as keys, with the channels side by side. A thread then makes four values,
// one below the other, which share their sorted rows and the merges of those. If PACKED, each word
// is two integers, and one minimum or maximum serves both.
#include "stages/rank/keys.cl"

#define HALO (SIDE - 1)
#define PITCH (kSmallTileValues + 4 * HALO)
#define ROWS (kSmallTileRows + HALO)
/// This many threads stage one row.
#define LOADERS 32
/// The rows that all four windows have, and those of their values that may be a median.
#define CORE ((SIDE - 3) * SIDE)
#define DROPPED (SIDE == 7 ? 3 : 0)
#define KEPT (CORE - 2 * DROPPED)

FUNCTION uint32_t lesser(uint32_t a, uint32_t b) { return PACKED ? min_halves(a, b) : min(a, b); }
FUNCTION uint32_t greater(uint32_t a, uint32_t b) { return PACKED ? max_halves(a, b) : max(a, b); }

// Every count below is a constant, which keeps the arrays in registers. The compiler drops whatever
// does not lead to a median.

FUNCTION void copy(uint32_t* to, const uint32_t* from, int count) {
#pragma unroll
  for (int i = 0; i < count; ++i) to[i] = from[i];
}

/// Batcher's odd-even merge of `first` sorted keys and the `second` after them, 32 at most of each.
FUNCTION void merge(uint32_t* keys, int first, int second) {
#pragma unroll
  for (int step_log2 = 5; step_log2 >= 0; --step_log2) {
    const int step = 1 << step_log2;
#pragma unroll
    for (int i = 0; i < first + second; ++i) {
      if (((i - first) & step) == 0 || i + step >= first + second) continue;
      const uint32_t low = lesser(keys[i], keys[i + step]);
      keys[i + step] = greater(keys[i], keys[i + step]);
      keys[i] = low;
    }
  }
}

FUNCTION void sort_row(uint32_t* keys, const LOCAL uint32_t* from, int channels) {
#pragma unroll
  for (int i = 0; i < SIDE; ++i) keys[i] = from[i * channels];
  // The last three, and then those before them.
  merge(keys + SIDE - 3, 1, 1);
  merge(keys + SIDE - 3, 2, 1);
#if SIDE > 3
  merge(keys, 1, 1);
#if SIDE == 7
  merge(keys + 2, 1, 1);
  merge(keys, 2, 2);
#endif
  merge(keys, SIDE - 3, 3);
#endif
}

/// The middle one of SIDE + 1 sorted keys and SIDE more.
FUNCTION uint32_t middle_of(const uint32_t* more, const uint32_t* fewer) {
  uint32_t middle = more[SIDE];
#pragma unroll
  for (int i = 0; i < SIDE; ++i) middle = lesser(middle, greater(more[i], fewer[HALO - i]));
  return middle;
}

FUNCTION void four_medians(uint32_t* medians, const LOCAL uint32_t* from, int channels) {
  uint32_t rows[SIDE + 3][SIDE];
#pragma unroll
  for (int y = 0; y < SIDE + 3; ++y) sort_row(rows[y], from + y * PITCH, channels);
  uint32_t core[CORE + 1];
#pragma unroll
  for (int y = 0; y < SIDE - 3; y += 2) {
    copy(core + y * SIDE, rows[y + 3], SIDE);
    copy(core + (y + 1) * SIDE, rows[y + 4], SIDE);
    merge(core + y * SIDE, SIDE, SIDE);
  }
  if (SIDE == 7) merge(core, CORE / 2, CORE / 2);
#pragma unroll
  for (int y = 0; y < 4; y += 2) {
    const int own = y == 0 ? 1 : SIDE;
    uint32_t both[KEPT + 2 * SIDE];
    copy(both, core + DROPPED, KEPT);
    copy(both + KEPT, rows[own], SIDE);
    copy(both + KEPT + SIDE, rows[own + 1], SIDE);
    merge(both + KEPT, SIDE, SIDE);
    if (KEPT > 0) merge(both, KEPT, 2 * SIDE);
    const uint32_t* candidates = both + (KEPT + HALO) / 2;
    medians[y] = middle_of(candidates, rows[y]);
    medians[y + 1] = middle_of(candidates, rows[y + SIDE]);
  }
}

KERNEL median_small(LAUNCH_PARAMETERS) {
  LOCAL_ARRAY uint32_t keys[ROWS * PITCH];
  FIND_TILE(MedianJob);
  const struct MedianJob median = *job;
  const int value_bytes = PACKED ? (median.value_bytes == 1 ? 1 : 2) : 4;
  const int channels = median.channels;
  const int pixels = kSmallTileValues / channels;
  const int top = tile.y * kSmallTileRows * (1 + PACKED);
  const int left = tile.x * pixels;
  const int values = min(pixels, work.width - left) * channels;

#pragma unroll 1
  for (int x = thread_index() % LOADERS; x < values + HALO * channels; x += LOADERS) {
    const GLOBAL uint8_t* column = in + column_offset(median, left + x / channels, x % channels);
#pragma unroll 3
    for (int first = 0; first < ROWS; first += GROUP_SIZE / LOADERS) {
      const int y = first + thread_index() / LOADERS;
      uint32_t key = load_key(column + row_offset(median, top + y), value_bytes);
      if (PACKED) {
        key |= load_key(column + row_offset(median, top + y + kSmallTileRows), value_bytes) << 16;
      }
      if (y < ROWS) keys[y * PITCH + x] = key;
    }
  }
  group_barrier();

#pragma unroll 1
  for (int i = thread_index(); i < kSmallTileValues * kSmallTileRows / 4; i += GROUP_SIZE) {
    const int x = i % kSmallTileValues;
    const int y = i / kSmallTileValues * 4;
    const int rows = work.height - top - y;
    if (x >= values || rows <= 0) continue;
    uint32_t medians[4];
    four_medians(medians, keys + y * PITCH + x, channels);
    GLOBAL uint8_t* to = out + (work.out + (top + y) * work.out_pitch +
                                (int64_t)(left * channels + x) * value_bytes);
#pragma unroll
    for (int k = 0; k < 4; ++k) {
      if (k < rows) store_key(to + k * work.out_pitch, medians[k], value_bytes);
      if (PACKED && k + kSmallTileRows < rows) {
        store_key(to + (k + kSmallTileRows) * work.out_pitch, medians[k] >> 16, value_bytes);
      }
    }
  }
}
