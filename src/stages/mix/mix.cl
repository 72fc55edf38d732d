// See `Mix`. An item is four values.
#include "device/tiles.cl"
#include "stages/mix/mix_job.h"
#include "stages/quads.cl"

KERNEL mix_values(LAUNCH_PARAMETERS) {
  FIND_TILE(MixJob);
  const int bytes = job->value_bytes;
#pragma unroll 1
  for (int item = thread_index(); item < kTileItems; item += GROUP_SIZE) {
    const struct Place place = item_of(work, tile, item);
    const int valid = pixels_in(work, place);
    if (valid <= 0) continue;
    const int64_t offset = (int64_t)place.x * 4 * bytes;
    uint32_t values[4];
    uint32_t others[4];
    load_quad(values, in, work.in + offset, valid, bytes);
    load_quad(others, side, work.side + offset, valid, bytes);
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      values[i] = value_of(
          number_of(others[i], bytes) * job->other_share + number_of(values[i], bytes) * job->share,
          bytes);
    }
    if (bytes == 4) {
      store_values(out, work.out + offset, values, 1, 4, 4, valid);
    } else {
      store_quad(out, work.out + offset, values, valid, bytes);
    }
  }
}
