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

/// The same in fixed point. `x` may be in the tables' padding.
FUNCTION bool locate(const GLOBAL struct WarpJob* job, const GLOBAL uint8_t* control,
                     struct Work work, int y, int x, struct Place* at) {
#ifdef HAS_DOUBLES
  if (work.tables[0] == 0) {
    double at_y;
    double at_x;
    if (!locate_exactly(job, y, x, &at_y, &at_x)) return false;
    at->y = (int)(at_y * (1 << job->shift));
    at->x = (int)(at_x * (1 << job->shift));
    return true;
  }
#endif
  const GLOBAL uint32_t* columns = (const GLOBAL uint32_t*)(control + work.tables[0]);
  const GLOBAL uint32_t* rows = (const GLOBAL uint32_t*)(control + work.tables[1]);
  at->x = (int)(columns[x] + rows[2 * y]);
  at->y = (int)(columns[job->table_width + x] + rows[2 * y + 1]);
  return (uint32_t)(at->x >> job->shift) < (uint32_t)job->in_width &&
         (uint32_t)(at->y >> job->shift) < (uint32_t)job->in_height;
}
