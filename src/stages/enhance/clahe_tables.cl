// Makes CLAHE's tables from its counts, one in each thread.
#include "device/tiles.cl"
#include "stages/enhance/rules.h"

KERNEL clahe_tables(LAUNCH_PARAMETERS) {
  FIND_TILE(ClaheJob);
#pragma unroll 1
  for (int i = thread_index(); i < kGroupColumns; i += GROUP_SIZE) {
    const int y = tile.y * kGroupColumns + i;
    if (y >= work.height) continue;
    clahe_table((const GLOBAL uint32_t*)(in + work.in + y * work.in_pitch), job->clipping,
                (GLOBAL uint16_t*)(out + work.out + y * work.out_pitch));
  }
}
