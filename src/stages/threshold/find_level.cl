// Finds an image's threshold from its counts. Otsu's sums are rounded level by level, so one thread
// makes them all.
#include "device/tiles.cl"
#include "stages/threshold/rules.h"

KERNEL find_level(LAUNCH_PARAMETERS) {
  FIND_TILE(FindLevelJob);
  if (thread_index() != 0 || tile.y != 0) return;
  const GLOBAL uint32_t* counts = (const GLOBAL uint32_t*)(in + work.in);
  GLOBAL int32_t* level = (GLOBAL int32_t*)(out + work.out);
  if (job->is_otsu == 0) *level = mean_level(counts, job->levels);
#ifdef HAS_DOUBLES
  if (job->is_otsu != 0) *level = otsu_level(counts, job->levels);
#endif
}
