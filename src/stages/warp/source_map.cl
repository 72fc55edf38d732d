// Where a warp's pixels come from; see `SourceMap`.
#include "device/tiles.cl"
#include "stages/warp/warp_job.h"

#ifdef HAS_DOUBLES
/// Returns whether the position is inside the input.
FUNCTION bool locate_exactly(const GLOBAL struct WarpJob* job, int y, int x, double* at_y,
                             double* at_x) {
  const GLOBAL double* m = job->matrix;
  const double across = job->left + x + 0.5;
  const double down = job->top + y + 0.5;
  const double depth = m[6] * across + m[7] * down + m[8];
  *at_x = (m[0] * across + m[1] * down + m[2]) / depth;
  *at_y = (m[3] * across + m[4] * down + m[5]) / depth;
  return *at_x >= 0 && *at_x < job->in_width && *at_y >= 0 && *at_y < job->in_height;
}
#endif

/// The same in fixed point, with a bit for each of `count` pixels side by side. That is 1, or 4
/// from a multiple of 4. They may be in the tables' padding.
FUNCTION int locate(const GLOBAL struct WarpJob* job, const GLOBAL uint8_t* control,
                    struct Work work, int y, int x, int count, struct Place* at) {
  int insides = 0;
#ifdef HAS_DOUBLES
  if (work.tables[0] == 0) {
#pragma unroll
    for (int i = 0; i < count; ++i) {
      double at_y;
      double at_x;
      const bool inside = locate_exactly(job, y, x + i, &at_y, &at_x);
      at[i].y = inside ? (int)(at_y * (1 << job->shift)) : 0;
      at[i].x = inside ? (int)(at_x * (1 << job->shift)) : 0;
      insides |= (int)inside << i;
    }
    return insides;
  }
#endif
  const GLOBAL uint8_t* columns = control + work.tables[0] + (int64_t)4 * x;
  const uint2 row = ((const GLOBAL uint2*)(control + work.tables[1]))[y];
  uint32_t across[4];
  uint32_t down[4];
  load_aligned_words(across, count, columns);
  load_aligned_words(down, count, columns + (int64_t)4 * job->table_width);
#pragma unroll
  for (int i = 0; i < count; ++i) {
    at[i].x = (int)(across[i] + row.x);
    at[i].y = (int)(down[i] + row.y);
    const bool inside = (uint32_t)(at[i].x >> job->shift) < (uint32_t)job->in_width &&
                        (uint32_t)(at[i].y >> job->shift) < (uint32_t)job->in_height;
    insides |= (int)inside << i;
  }
  return insides;
}
