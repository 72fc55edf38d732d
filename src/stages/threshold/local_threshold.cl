// Compares each pixel with its window's threshold. An item is a run of a row, which one thread
// slides along.
#include "device/tiles.cl"
#include "stages/threshold/rules.h"

KERNEL local_threshold(LAUNCH_PARAMETERS) {
  FIND_TILE(LocalThresholdJob);
  const int bytes = job->value_bytes;
  const int reach = job->window_width - 1;
  const int shift = job->squares_offset == 0 ? kColumnSumBits : 0;
  const uint64_t mask =
      job->squares_offset == 0 ? ((uint64_t)1 << kColumnSumBits) - 1 : ~(uint64_t)0;
#pragma unroll 1
  for (int item = thread_index(); item < kTileItems; item += GROUP_SIZE) {
    struct Place place = item_of(work, tile, item);
    if (place.y >= work.height || (int64_t)place.x * job->run >= work.width) continue;
    const GLOBAL uint64_t* of_values =
        (const GLOBAL uint64_t*)(side + work.side) + (int64_t)place.y * (work.width + reach);
    const GLOBAL uint64_t* of_squares = of_values + job->squares_offset / 8;
    place.x *= job->run;
    uint64_t sum = 0;
    uint64_t squares = 0;
    for (int x = place.x; x < place.x + reach; ++x) {
      sum += of_values[x] & mask;
      squares += of_squares[x] >> shift;
    }
#pragma unroll 1
    for (const int end = min(place.x + job->run, work.width); place.x < end; ++place.x) {
      sum += of_values[place.x + reach] & mask;
      squares += of_squares[place.x + reach] >> shift;
      const uint32_t value = load_value(in + in_offset(work, place, bytes), bytes);
      out[out_offset(work, place, 1)] = is_above_window(value, sum, squares, job->rule) ? 255 : 0;
      sum -= of_values[place.x] & mask;
      squares -= of_squares[place.x] >> shift;
    }
  }
}
