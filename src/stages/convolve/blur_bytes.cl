// A separable filter of bytes whose sums along a row fit 16 bits, such as a Gaussian or a small
// box. Nothing is rounded between the passes, so the rows can go first.
//
// A thread has a word of four values in several rows. Multiplying a whole word adds up all its
// parts, which run into each other; the upper parts are also summed alone, and then taken away.
#include "device/tiles.cl"
#include "stages/convolve/convolve_job.h"
#include "stages/window.cl"

/// A small group takes its tile in several parts, each of GROUP_SIZE values across.
#define WORDS (GROUP_SIZE / 4)
#define OWN_ROWS (kBlurRows / 4)
#define PITCH (WORDS + kMostBlurSide + 3)
#define ITEMS (WORDS / 4)
#define ROUNDS (kBlurRows * ITEMS / GROUP_SIZE)

/// 16 bytes of extended row `y`, from byte `column` of the job's input. Only `valid` exist.
FUNCTION void load_item(uint32_t* words, const GLOBAL uint8_t* in, struct Work work,
                        struct Window window, int y, int64_t column, int valid) {
  const int row = valid > 0 ? position_in(window.rows, window.border, y) : -1;
  load_words(words, 4, in, work.in + row * work.in_pitch + column, row >= 0 ? valid : 0);
}

/// Stages `rows` extended rows from `top`, and `values` of each from `left`. Few are beyond the
/// image's sides, so those are shared out one by one, and do not hold the others up.
FUNCTION void stage(LOCAL uint32_t* staged, const GLOBAL uint8_t* in, struct Work work,
                    struct Window window, int top, int rows, int64_t left, int values) {
  const int channels = window.channels;
  const int64_t position = (int64_t)window.columns.start * channels + left;
  const int64_t room = (int64_t)window.columns.full_length * channels - position;
  const int64_t column = position - (int64_t)window.columns.first_kept * channels;
  const int begin = position < 0 ? min((15 - (int)position) & ~15, values) : 0;
  const int end = room >= values ? values : max((int)room & ~15, begin);

  const int across = thread_index() % ITEMS;
#pragma unroll 1
  for (int x = begin + 16 * across; x < end; x += 16 * ITEMS) {
    uint32_t words[ROUNDS][4];
#pragma unroll
    for (int i = 0; i < ROUNDS; ++i) {
      const int y = thread_index() / ITEMS + i * (kBlurRows / ROUNDS);
      load_item(words[i], in, work, window, top + y, column + x, y < rows ? end - x : 0);
    }
#pragma unroll
    for (int i = 0; i < ROUNDS; ++i) {
      const int y = thread_index() / ITEMS + i * (kBlurRows / ROUNDS);
      *(LOCAL uint4*)(staged + y * PITCH + x / 4) = four_of(words[i]);
    }
  }

  const int others = values - (end - begin);
#pragma unroll 1
  for (int i = thread_index(); i < rows * others; i += GROUP_SIZE) {
    const int y = i / others;
    const int x = i % others + (i % others < begin ? 0 : end - begin);
    const uint32_t index = (uint32_t)left + x;
    const int row = position_in(window.rows, window.border, top + y);
    const int pixel = position_in(window.columns, window.border, index / channels);
    const int64_t from = work.in + row * work.in_pitch + (int64_t)pixel * channels;
    ((LOCAL uint8_t*)(staged + y * PITCH))[x] =
        row < 0 || pixel < 0 ? (uint8_t)0 : in[from + index % channels];
  }
}

/// Of a word in each of OWN_ROWS rows, `even` gets the sums of values 0 and 2, and `odd` the
/// others.
FUNCTION void sum_along(uint32_t* even, uint32_t* odd, const LOCAL uint32_t* staged,
                        const GLOBAL uint32_t* weights, int taps, int channels) {
  uint32_t low[OWN_ROWS];
#pragma unroll
  for (int y = 0; y < OWN_ROWS; ++y) {
    low[y] = staged[y * PITCH];
    even[y] = odd[y] = 0;
  }
  int skew = 0;
#pragma unroll 1
  for (int tap = 0; tap < taps; skew -= 4) {
    ++staged;
    uint32_t high[OWN_ROWS];
#pragma unroll
    for (int y = 0; y < OWN_ROWS; ++y) high[y] = staged[y * PITCH];
#pragma unroll 1
    do {
      const uint32_t weight = weights[tap++];
#pragma unroll
      for (int y = 0; y < OWN_ROWS; ++y) {
        const uint32_t word = funnel(low[y], high[y], skew);
        even[y] += weight * word;
        odd[y] += weight * permute(word, 0, 0x4341);
      }
      skew += channels;
    } while (skew < 4 && tap < taps);
#pragma unroll
    for (int y = 0; y < OWN_ROWS; ++y) low[y] = high[y];
  }
#pragma unroll
  for (int y = 0; y < OWN_ROWS; ++y) even[y] -= odd[y] << 8;
}

/// A word of results for each of four rows.
FUNCTION void sum_down(uint32_t* results, const LOCAL uint2* sums, const GLOBAL uint32_t* weights,
                       int taps, uint32_t start) {
  uint32_t totals[4][4];
#pragma unroll
  for (int i = 0; i < 16; ++i) totals[i / 4][i % 4] = i % 4 < 2 ? start + (start << 16) : start;
#pragma unroll 1
  for (int tap = 0; tap < taps; ++tap, sums += WORDS) {
    const uint32_t weight = weights[tap];
#pragma unroll
    for (int y = 0; y < 4; ++y) {
      const uint2 pairs = sums[y * WORDS];
      totals[y][0] += weight * pairs.x;
      totals[y][1] += weight * pairs.y;
      totals[y][2] += weight * (pairs.x >> 16);
      totals[y][3] += weight * (pairs.y >> 16);
    }
  }
#pragma unroll
  for (int y = 0; y < 4; ++y) {
    const uint32_t* own = totals[y];
    results[y] = permute(permute(own[0] - (own[2] << 16), own[1] - (own[3] << 16), 0x73),
                         permute(own[2], own[3], 0x73), 0x5410);
  }
}

KERNEL_FOR(4 - IS_SM120) blur_bytes(LAUNCH_PARAMETERS) {
  // The staged bytes, and then in their place the sums along the rows.
  LOCAL_ARRAY uint4 room[kBlurRows * (PITCH > 2 * WORDS ? PITCH : 2 * WORDS) / 4];
  LOCAL uint32_t* staged = (LOCAL uint32_t*)room;
  LOCAL uint2* sums = (LOCAL uint2*)room;
  FIND_TILE(BlurJob);
  const struct Window window = job->window;
  const int tile_rows = blur_tile_rows(window.height);
  const int top = tile.y * tile_rows;
  const int rows = min(work.height - top, tile_rows);
  const int x = thread_index() % WORDS;
  const int team = thread_index() / WORDS;

#pragma unroll 1
  for (int part = 0; part < kBlurValues; part += GROUP_SIZE) {
    const int64_t left = (int64_t)tile.x * kBlurValues + part;
    const int values = min((int)((int64_t)work.width * window.channels - left), GROUP_SIZE);
    if (GROUP_SIZE < kBlurValues) group_barrier();
    if (rows > 0 && values > 0) {
      stage(staged, in, work, window, top, rows + window.height - 1, left,
            values + (window.width - 1) * window.channels);
    }
    group_barrier();
    uint32_t even[OWN_ROWS];
    uint32_t odd[OWN_ROWS];
    sum_along(even, odd, staged + team * OWN_ROWS * PITCH + x,
              (const GLOBAL uint32_t*)(control + work.tables[1]), window.width, window.channels);
    group_barrier();
#pragma unroll
    for (int y = 0; y < OWN_ROWS; ++y) {
      uint2 pairs;
      pairs.x = even[y];
      pairs.y = odd[y];
      sums[(team * OWN_ROWS + y) * WORDS + x] = pairs;
    }
    group_barrier();
#pragma unroll 1
    for (int y = 4 * team; y < rows && 4 * x < values; y += 16) {
      uint32_t results[4];
      sum_down(results, sums + y * WORDS + x, (const GLOBAL uint32_t*)(control + work.tables[0]),
               window.height, job->start);
      const int64_t to = work.out + (top + y) * work.out_pitch + left + 4 * x;
#pragma unroll
      for (int k = 0; k < 4; ++k) {
        if (y + k < rows) store_words(out, to + k * work.out_pitch, results + k, 1, values - 4 * x);
      }
    }
  }
}
