// The sums of sharpness over each patch. A thread walks down an item with its window in registers,
// so it loads each row once. Bytes are summed as integers, and the rest as the reference does.
// ROBUST is a variant of its own, since its window takes twice the registers.
#include "device/tiles.cl"
#include "stages/measure/measure_job.h"

#ifdef HAS_DOUBLES

#define MARGIN (1 + ROBUST)
#define SPAN (COLUMNS + 2 * MARGIN)

#if BYTES
#define COLUMNS kByteItemColumns
typedef int Number;  // A column has 32 terms of at most 4080^2.

FUNCTION int magnitude(int step) { return max(step, -step); }

/// Loads SPAN values, of which `valid` exist, with no branch. It reads no word that lacks one.
FUNCTION void load_row(int* row, const GLOBAL uint8_t* in, int64_t offset, int valid,
                       int value_bytes) {
  const int skew = (int)offset & 3;
  const GLOBAL uint32_t* from = (const GLOBAL uint32_t*)(in + (offset - skew));
  uint32_t words[4];
#pragma unroll
  for (int i = 0; i < 4; ++i) words[i] = 4 * i < skew + valid ? from[i] : 0;
#pragma unroll
  for (int i = 0; i < 3; ++i) words[i] = funnel(words[i], words[i + 1], skew);
#pragma unroll
  for (int i = 0; i < SPAN; ++i) row[i] = value_in(words, 1, i);
}
#else
#define COLUMNS kItemColumns
typedef double Number;

FUNCTION double magnitude(double step) { return step < 0 ? -step : step; }

FUNCTION void load_row(double* row, const GLOBAL uint8_t* in, int64_t offset, int valid,
                       int value_bytes) {
#pragma unroll
  for (int i = 0; i < SPAN; ++i) {
    const GLOBAL uint8_t* from = in + offset;
    row[i] = i >= valid         ? 0
             : value_bytes == 2 ? ((const GLOBAL uint16_t*)from)[i]
                                : ((const GLOBAL float*)from)[i];
  }
}
#endif

#define AT(dy, dx) window[(MARGIN + (dy)) * SPAN + MARGIN + x + (dx)]

/// Adds the terms of column `x` to its three sums.
FUNCTION void add_terms(int method, const Number* window, int x, Number* sums) {
  const Number centre = AT(0, 0);
  const Number sides = (AT(-1, 0) + AT(1, 0)) + (AT(0, -1) + AT(0, 1));
#if ROBUST
  const Number distant = (AT(-2, 0) + AT(2, 0)) + (AT(0, -2) + AT(0, 2));
  const Number knights = ((AT(-2, -1) + AT(-2, 1)) + (AT(2, -1) + AT(2, 1))) +
                         ((AT(-1, -2) + AT(-1, 2)) + (AT(1, -2) + AT(1, 2)));
  const Number falling = AT(1, 1) - AT(-1, -1);
  const Number rising = AT(-1, 1) - AT(1, -1);
  const Number corners = (AT(-1, -1) + AT(1, 1)) + (AT(-1, 1) + AT(1, -1));
  const Number bend = (8 * centre + 2 * (sides - distant)) - knights;
  const Number across = 2 * (AT(0, 1) - AT(0, -1)) + (falling + rising);
  const Number down = 2 * (AT(1, 0) - AT(-1, 0)) + (falling - rising);
  const Number grain = (4 * centre + corners) - 2 * sides;
  sums[0] += bend * bend;
  sums[1] += across * across;
  sums[1] += down * down;
  sums[2] += grain * grain;
#else
  if (method == kJobAbsDiff || method == kJobSquaredDiff) {
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      const Number step = centre - (i < 2 ? AT(2 * i - 1, 0) : AT(0, 2 * i - 5));
      sums[0] += method == kJobSquaredDiff ? step * step : magnitude(step);
    }
  } else {
    const Number laplacian = 4 * centre - sides;
    sums[0] += laplacian * laplacian;
    sums[1] += laplacian;
  }
#endif
}

/// Sums the item whose top left pixel is at `offset`. `method` is a constant.
FUNCTION void sum_item(int method, const GLOBAL uint8_t* in, int64_t offset, int64_t pitch,
                       int height, int width, int value_bytes, double* totals) {
  Number window[(2 * MARGIN + 1) * SPAN];
  Number sums[COLUMNS * kPatchSums];
#pragma unroll
  for (int i = 0; i < COLUMNS * kPatchSums; ++i) sums[i] = 0;
  offset -= MARGIN * (pitch + value_bytes);
#pragma unroll
  for (int y = 1; y <= 2 * MARGIN; ++y, offset += pitch) {
    load_row(window + y * SPAN, in, offset, width + 2 * MARGIN, value_bytes);
  }
#if BYTES && !ROBUST
#pragma unroll 3  // The window then moves by renaming, and several loads are under way.
#else
#pragma unroll 1
#endif
  for (int y = 0; y < height; ++y, offset += pitch) {
#pragma unroll
    for (int i = 0; i < 2 * MARGIN * SPAN; ++i) window[i] = window[i + SPAN];
    load_row(window + 2 * MARGIN * SPAN, in, offset, width + 2 * MARGIN, value_bytes);
#pragma unroll
    for (int x = 0; x < COLUMNS; ++x) add_terms(method, window, x, sums + x * kPatchSums);
  }
#pragma unroll
  for (int i = 0; i < COLUMNS * kPatchSums; ++i) {
    if (i / kPatchSums < width) totals[i % kPatchSums] += (double)sums[i];
  }
}

KERNEL patches(LAUNCH_PARAMETERS) {
  LOCAL_ARRAY double items[kPatchSums][kPatchItems];
  FIND_TILE(PatchesJob);
  const int value_bytes = BYTES ? 1 : job->value_bytes;
  const bool exists = tile.y < work.height;
  const GLOBAL int32_t* rows =
      (const GLOBAL int32_t*)(control + work.tables[0]) + (exists ? tile.y : 0);
  const GLOBAL int32_t* columns = (const GLOBAL int32_t*)(control + work.tables[1]) + tile.x;
  const int height = exists ? rows[1] - rows[0] : 0;
#pragma unroll 1
  for (int item = thread_index(); item < kPatchItems; item += GROUP_SIZE) {
    const int left = columns[0] + COLUMNS * item;
    const int width = min(columns[1] - left, (int)COLUMNS);
    const int64_t offset = work.in + rows[0] * work.in_pitch + (int64_t)left * value_bytes;
    double totals[kPatchSums] = {0, 0, 0};
    if (height > 0 && width > 0) {
      if (ROBUST) {
        sum_item(kJobRobust, in, offset, work.in_pitch, height, width, value_bytes, totals);
      } else if (job->method == kJobAbsDiff) {
        sum_item(kJobAbsDiff, in, offset, work.in_pitch, height, width, value_bytes, totals);
      } else if (job->method == kJobSquaredDiff) {
        sum_item(kJobSquaredDiff, in, offset, work.in_pitch, height, width, value_bytes, totals);
      } else {
        sum_item(kJobLaplacianVariance, in, offset, work.in_pitch, height, width, value_bytes,
                 totals);
      }
    }
#pragma unroll
    for (int i = 0; i < kPatchSums; ++i) items[i][item] = totals[i];
  }
  group_barrier();
  if (thread_index() < kPatchSums * kPatchLanes) {
    LOCAL double* lane = &items[thread_index() / kPatchLanes][thread_index() % kPatchLanes];
    double sum = lane[0];
    for (int i = kPatchLanes; i < kPatchItems; i += kPatchLanes) sum += lane[i];
    lane[0] = sum;
  }
  group_barrier();
  if (thread_index() < kPatchSums && exists) {
    double sum = 0;
    for (int i = 0; i < kPatchLanes; ++i) sum += items[thread_index()][i];
    ((GLOBAL double*)(out + out_offset(work, tile, 8 * kPatchSums)))[thread_index()] = sum;
  }
}

#else
KERNEL patches(LAUNCH_PARAMETERS) {}  // The host refuses the work.
#endif
