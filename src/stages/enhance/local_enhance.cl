// Chooses the pixels and brightens them. An item is a run of a row, which one thread slides along.
#include "device/tiles.cl"
#include "stages/enhance/rules.h"

KERNEL local_enhance(LAUNCH_PARAMETERS) {
  FIND_TILE(LocalJob);
  const int bytes = job->value_bytes;
  const int reach = job->window.width - 1;
  const uint64_t area = job->window.height * job->window.width;
  const GLOBAL uint64_t* bounds = (const GLOBAL uint64_t*)(side + work.side);
  const uint64_t mask = ((uint64_t)1 << kColumnSumBits) - 1;
#pragma unroll 1
  for (int item = thread_index(); item < kTileItems; item += GROUP_SIZE) {
    struct Place place = item_of(work, tile, item);
    if (place.y >= work.height || (int64_t)place.x * job->run >= work.width) continue;
    const GLOBAL uint64_t* columns =
        (const GLOBAL uint64_t*)(side + work.side + job->columns_offset) +
        (int64_t)place.y * (work.width + reach);
    place.x *= job->run;
    uint64_t sum = 0;
    uint64_t squares = 0;
    for (int x = place.x; x < place.x + reach; ++x) {
      sum += columns[x] & mask;
      squares += columns[x] >> kColumnSumBits;
    }
#pragma unroll 2
    for (const int end = min(place.x + job->run, work.width); place.x < end; ++place.x) {
      sum += columns[place.x + reach] & mask;
      squares += columns[place.x + reach] >> kColumnSumBits;
      const uint64_t spread = area * squares - sum * sum;
      uint32_t value = load_value(in + in_offset(work, place, bytes), bytes);
      if (sum >= bounds[0] && sum <= bounds[1] && spread >= bounds[2] && spread <= bounds[3]) {
        value = gained(value, job->gain, job->white);
      }
      store_value(out + out_offset(work, place, bytes), value, bytes);
      sum -= columns[place.x] & mask;
      squares -= columns[place.x] >> kColumnSumBits;
    }
  }
}
