// Turns the patches' sums into a score for each tile, as `score_of` in sharpness.cpp does.
#include "device/tiles.cl"
#include "stages/doubles.cl"
#include "stages/measure/measure_job.h"

#ifdef HAS_DOUBLES

FUNCTION double above_zero(double value) { return value < 0 ? 0 : value; }

FUNCTION double score_of(int method, const double* sums, double rows, double columns,
                         int is_rounded) {
  const double pixels = rows * columns;
  if (method == kJobLaplacianVariance) {
    return above_zero(sums[0] - sums[1] * sums[1] / pixels) / pixels;
  }
  if (method != kJobRobust) return sums[0] / pixels;
  const double least = is_rounded != 0 ? 6 * pixels : 0;
  const double noise = (sums[2] < least ? least : sums[2]) / 36;
  const double bends = above_zero(sums[0] - 104 * noise * (1 + 8 / rows + 8 / columns));
  const double slopes = above_zero(sums[1] - 24 * noise) + 0.75 * noise;
  return slopes == 0 ? 0 : bends / (4 * slopes);
}

KERNEL scores(LAUNCH_PARAMETERS) {
  FIND_TILE(ScoresJob);
  const int down = job->down;
  const int across = job->across;
#pragma unroll 1
  for (int item = thread_index(); item < kTileItems; item += GROUP_SIZE) {
    const struct Place place = item_of(work, tile, item);
    if (place.y >= work.height || place.x >= work.width) continue;
    struct Place first;
    first.y = place.y * down;
    first.x = place.x * across;
    const GLOBAL uint8_t* from = in + in_offset(work, first, 8 * kPatchSums);
    double sums[kPatchSums] = {0, 0, 0};
    int64_t row = 0;
    int x = 0;
    // One loop, so that several patches are loaded at once however few there are across.
#pragma unroll 8
    for (int patch = 0; patch < down * across; ++patch) {
#pragma unroll
      for (int i = 0; i < kPatchSums; ++i) {
        sums[i] += ((const GLOBAL double*)(from + row))[kPatchSums * x + i];
      }
      x = x + 1 < across ? x + 1 : 0;
      row += x == 0 ? work.in_pitch : 0;
    }
    const GLOBAL int32_t* rows = (const GLOBAL int32_t*)(control + work.tables[0]) + first.y;
    const GLOBAL int32_t* columns = (const GLOBAL int32_t*)(control + work.tables[1]) + first.x;
    *(GLOBAL int64_t*)(out + out_offset(work, place, 8)) = bits_of_double(score_of(
        job->method, sums, rows[down] - rows[0], columns[across] - columns[0], job->is_rounded));
  }
}

#else
KERNEL scores(LAUNCH_PARAMETERS) {}  // The host refuses the work.
#endif
