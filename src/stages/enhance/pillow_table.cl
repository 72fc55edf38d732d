// Makes a channel's table from its counts; see `SpreadLevelsStage`. A tile is a channel, and each
// thread takes a run of its levels.
#include "device/tiles.cl"
#include "stages/enhance/rules.h"

KERNEL pillow_table(LAUNCH_PARAMETERS) {
  LOCAL_ARRAY uint32_t totals[GROUP_SIZE];
  LOCAL_ARRAY int lows[GROUP_SIZE];
  LOCAL_ARRAY int highs[GROUP_SIZE];
  FIND_TILE(EqualizeJob);
  const int levels = tile.y < work.height ? work.width / GROUP_SIZE : 0;
  const int start = thread_index() * levels;
  const GLOBAL uint32_t* counts = (const GLOBAL uint32_t*)(in + work.in + tile.y * work.in_pitch);
  uint32_t total = 0;
  int low = work.width;
  int high = 0;
  for (int level = start; level < start + levels; ++level) {
    total += counts[level];
    if (counts[level] > 0) {
      low = min(low, level);
      high = level;
    }
  }
  totals[thread_index()] = total;
  lows[thread_index()] = low;
  highs[thread_index()] = high;
  group_barrier();

  uint32_t below = 0;
  for (int i = 0; i < GROUP_SIZE; ++i) {
    if (i < thread_index()) below += totals[i];
    low = min(low, lows[i]);
    high = max(high, highs[i]);
  }
  const GLOBAL uint32_t* following = (const GLOBAL uint32_t*)(control + work.tables[0]);
  GLOBAL uint16_t* table = (GLOBAL uint16_t*)(out + work.out + tile.y * work.out_pitch);
#pragma unroll 1
  for (int level = start; level < start + levels; ++level) {
    uint32_t value = equalized_by_pillow(level, below, counts[high], job->pixels);
#ifdef HAS_DOUBLES
    if (job->is_autocontrast) value = autocontrasted(level, low, high, job->value_bytes);
#endif
    table[level] = (uint16_t)(work.tables[0] != 0 ? following[value] : value);
    below += counts[level];
  }
}
