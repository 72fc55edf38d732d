// Error diffusion in serpentine order, where every pixel waits for the last. One thread does it.
#include "device/tiles.cl"
#include "stages/halftone/rules.h"

KERNEL_FOR(IS_SM120 ? 4 : ANY_GROUPS) serpentine(LAUNCH_PARAMETERS) {
  FIND_TILE(DiffuseJob);
  if (tile.y > 0 || thread_index() > 0) return;
  const GLOBAL struct Diffusion* diffusion = &job->diffusion;
  const GLOBAL int32_t* palette = (const GLOBAL int32_t*)(control + work.tables[0]);
  GLOBAL int16_t* errors = (GLOBAL int16_t*)(out + (work.out + job->errors));
  const int64_t plane = (int64_t)work.height * work.width;
  const int channels = diffusion->rule == kRuleColour ? 3 : 1;
  const int reciprocal = reciprocal_of(diffusion->shares.whole);
  for (int y = job->first; y < job->first + job->place; ++y) {
    const GLOBAL uint16_t* from = (const GLOBAL uint16_t*)(in + work.in + y * work.in_pitch);
    for (int i = 0; i < work.width; ++i) {
      const int x = y % 2 == 0 ? i : work.width - 1 - i;
      int sums[3] = {0, 0, 0};
#pragma unroll
      for (int c = 0; c < 3; ++c) {
        if (c >= channels) continue;
        sums[c] = errors_reaching(&diffusion->shares, errors + c * plane, work.width, y, x, 1);
      }
      const uint32_t value =
          channels == 1 ? from[x] : from[2 * x] | (uint32_t)from[2 * x + 1] << 16;
      out[work.out + y * work.out_pitch + x] =
          (uint8_t)diffused(diffusion->rule, diffusion, palette, value, reciprocal, sums);
#pragma unroll
      for (int c = 0; c < 3; ++c) {
        if (c < channels) errors[c * plane + (int64_t)y * work.width + x] = (int16_t)sums[c];
      }
    }
  }
}
