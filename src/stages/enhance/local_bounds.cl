// Turns the tiles' moments into the bounds of local_enhance. Each of a job's four tiles makes one.
#include "device/reduce.cl"
#include "device/tiles.cl"
#include "stages/enhance/rules.h"

KERNEL local_bounds(LAUNCH_PARAMETERS) {
  LOCAL_ARRAY int64_t slots[3 * SUM_SLOTS];
  FIND_TILE(LocalJob);
  const GLOBAL int64_t* tiles = (const GLOBAL int64_t*)(in + work.in);
  int64_t sum = 0;
  int64_t high = 0;
  int64_t low = 0;
  for (int i = thread_index(); i < job->moment_tiles; i += GROUP_SIZE) {
    sum += tiles[2 * i];
    high += tiles[2 * i + 1] >> 32;
    low += (uint32_t)tiles[2 * i + 1];
  }
  struct Moments image;
  image.pixels = job->pixels;
  image.sum = group_sum(slots, sum);
  image.squares_high = group_sum(slots + SUM_SLOTS, high);
  image.squares_low = group_sum(slots + 2 * SUM_SLOTS, low);
  if (thread_index() == 0 && tile.y < 4) {
    ((GLOBAL int64_t*)(out + work.out))[tile.y] =
        local_bound(image, job->window.height * job->window.width, job->multiples[tile.y], tile.y);
  }
}
