// Makes the tables that stretch uint16 from its depth to 16 bits. A tile is a channel's table, and
// each thread takes a run of its levels. The depth comes from the counts of all the colours.
#include "device/tiles.cl"
#include "stages/enhance/rules.h"

KERNEL stretch_table(LAUNCH_PARAMETERS) {
  LOCAL_ARRAY uint32_t found[GROUP_SIZE];
  FIND_TILE(EqualizeJob);
  const int levels = tile.y < work.height ? work.width / GROUP_SIZE : 0;
  const int start = thread_index() * levels;
  uint32_t used = 0;
  for (int c = 0; c < job->colours; ++c) {
    const GLOBAL uint32_t* counts = (const GLOBAL uint32_t*)(in + work.in + c * work.in_pitch);
    for (int level = start; level < start + levels; ++level) used |= counts[level] > 0 ? level : 0;
  }
  found[thread_index()] = used;
  group_barrier();

  for (int i = 0; i < GROUP_SIZE; ++i) used |= found[i];
  const int depth = depth_holding(used);
  GLOBAL uint16_t* table = (GLOBAL uint16_t*)(out + work.out + tile.y * work.out_pitch);
#pragma unroll 1
  for (int level = start; level < start + levels; ++level) {
    table[level] = (uint16_t)stretched(level, depth);
  }
}
