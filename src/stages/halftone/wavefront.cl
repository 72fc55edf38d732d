// Error diffusion in raster order. A tile is kFrontSide rows, each kRowLag pixels behind the one
// above, and a thread takes each row through as many steps. A launch has tiles of different bands,
// each far enough behind the one above it.
#include "device/tiles.cl"
#include "stages/halftone/rules.h"

#define CHANNELS (DIFFUSES == kRuleColour ? 3 : 1)
/// An odd number of words, so that rows start in different banks.
#define PITCH (kStepsBack + kFrontSide + 2)
#define PLANE ((kFrontSide + 2) * PITCH)
#define CELL(row, step) (((row) + 2) * PITCH + kStepsBack + (step))

KERNEL wavefront(LAUNCH_PARAMETERS) {
  FIND_TILE(DiffuseJob);
  // A pixel's cell holds its value until its step, and then its error.
  LOCAL_ARRAY int16_t cells[CHANNELS * PLANE];
  const GLOBAL int32_t* palette = (const GLOBAL int32_t*)(control + work.tables[0]);
  GLOBAL int16_t* errors = (GLOBAL int16_t*)(out + (work.out + job->errors));
  const int64_t plane = (int64_t)work.height * work.width;
  const int height = tile.y < (int)work.tiles ? work.height : -2;
  const int top = (job->first + tile.y) * kFrontSide;
  const int left = (job->place - (kRowLag + 1) * tile.y) * kFrontSide;

  for (int i = thread_index(); i < PLANE; i += GROUP_SIZE) {
    const int row = i / PITCH - 2;
    const int step = i % PITCH - kStepsBack;
    const int y = top + row;
    const int x = left + step - kRowLag * row;
    const bool inside = y >= 0 && y < height && x >= 0 && x < work.width && step < kFrontSide;
    const bool is_done = row < 0 || step < 0;
    const GLOBAL uint8_t* from = in + work.in + y * work.in_pitch;
#pragma unroll
    for (int c = 0; c < CHANNELS; ++c) {
      int16_t cell = 0;
      if (inside && is_done) {
        cell = errors[c * plane + (int64_t)y * work.width + x];
      } else if (inside && DIFFUSES == kRulePillow) {
        cell = from[x];
      } else if (inside && c < 2) {
        cell = ((const GLOBAL int16_t*)from)[(CHANNELS == 3 ? 2 : 1) * x + c];
      }
      cells[c * PLANE + i] = cell;
    }
  }

  const GLOBAL struct Shares* shares = &job->diffusion.shares;
  const int reciprocal = reciprocal_of(shares->whole);
  const int row = thread_index();
  const int y = top + row;
#pragma unroll 1
  for (int step = 0; step < kFrontSide; ++step) {
    group_barrier();
    const int x = left + step - kRowLag * row;
    if (row < kFrontSide && y < height && x >= 0 && x < work.width) {
      const int at = CELL(row, step);
      int sums[3];
#pragma unroll
      for (int c = 0; c < CHANNELS; ++c) {
        const LOCAL int16_t* own = cells + c * PLANE + at;
        sums[c] = shares->before[0] * own[-1] + shares->before[1] * own[-2];
#pragma unroll
        for (int i = 0; i < 10; ++i) {
          sums[c] += shares->above[i / 5][i % 5] * own[i % 5 - 2 - (i / 5 + 1) * (PITCH + kRowLag)];
        }
      }
      uint32_t value = (uint16_t)cells[at];
      if (CHANNELS == 3) value |= (uint32_t)(uint16_t)cells[(CHANNELS / 3) * PLANE + at] << 16;
      out[work.out + y * work.out_pitch + x] =
          (uint8_t)diffused(DIFFUSES, &job->diffusion, palette, value, reciprocal, sums);
#pragma unroll
      for (int c = 0; c < CHANNELS; ++c) cells[c * PLANE + at] = (int16_t)sums[c];
    }
  }
  group_barrier();

  // Later tiles need the last two rows, and the last steps of the others.
  for (int i = thread_index(); i < kFrontSide * kFrontSide; i += GROUP_SIZE) {
    const int down = i / kFrontSide;
    const int step = i % kFrontSide;
    const int x = left + step - kRowLag * down;
    if (down < kFrontSide - 2 && step < kFrontSide - kStepsBack) continue;
    if (top + down >= height || x < 0 || x >= work.width) continue;
#pragma unroll
    for (int c = 0; c < CHANNELS; ++c) {
      errors[c * plane + (int64_t)(top + down) * work.width + x] =
          cells[c * PLANE + CELL(down, step)];
    }
  }
}
