// Makes a channel's table from its counts. A tile is a channel, and each thread takes a run of its
// levels.
#include "device/tiles.cl"
#include "stages/enhance/rules.h"

KERNEL equalize_table(LAUNCH_PARAMETERS) {
  LOCAL_ARRAY uint32_t totals[GROUP_SIZE];
  LOCAL_ARRAY uint32_t firsts[GROUP_SIZE];  // The count of each run's lowest level present.
  FIND_TILE(EqualizeJob);
  const int levels = tile.y < work.height ? work.width / GROUP_SIZE : 0;
  const int start = thread_index() * levels;
  const GLOBAL uint32_t* counts = (const GLOBAL uint32_t*)(in + work.in + tile.y * work.in_pitch);
  uint32_t total = 0;
  uint32_t lowest = 0;
  for (int level = start; level < start + levels; ++level) {
    total += counts[level];
    if (lowest == 0) lowest = total;
  }
  totals[thread_index()] = total;
  firsts[thread_index()] = lowest;
  group_barrier();

  uint32_t so_far = 0;
  lowest = 0;
  for (int i = 0; i < GROUP_SIZE; ++i) {
    if (i < thread_index()) so_far += totals[i];
    if (lowest == 0) lowest = firsts[i];
  }
  GLOBAL uint16_t* table = (GLOBAL uint16_t*)(out + work.out + tile.y * work.out_pitch);
#pragma unroll 1
  for (int level = start; level < start + levels; ++level) {
    so_far += counts[level];
    table[level] = (uint16_t)equalized(level, so_far, lowest, job->pixels, job->value_bytes);
  }
}
