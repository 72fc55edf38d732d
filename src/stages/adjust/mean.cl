// Turns the sums of a survey into the mean, to the nearest level. A job has one tile.
#include "device/reduce.cl"
#include "device/tiles.cl"
#include "stages/adjust/adjust_job.h"

KERNEL mean(LAUNCH_PARAMETERS) {
  LOCAL_ARRAY int64_t slots[SUM_SLOTS];
  FIND_TILE(MeanJob);
  const GLOBAL int64_t* sums = (const GLOBAL int64_t*)(in + work.in);
  int64_t own = 0;
  for (int i = thread_index(); i < job->sums; i += GROUP_SIZE) own += sums[i];
  const int64_t sum = group_sum(slots, own);
  if (thread_index() == 0 && tile.y == 0) {
    const int level = (int)((sum + (job->pixels >> 1)) / job->pixels);
    *(GLOBAL float*)(out + work.out) = (float)level * job->units_per_level;
  }
}
