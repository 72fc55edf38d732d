// Writes the values of the job's table, with any strides. An item is a pixel.
#include "device/tiles.cl"
#include "stages/copy/copy_job.h"

KERNEL paste(LAUNCH_PARAMETERS) {
  FIND_TILE(PasteJob);
  const GLOBAL uint32_t* values = (const GLOBAL uint32_t*)(control + work.tables[0]);
#pragma unroll 1
  for (int item = thread_index(); item < kTileItems; item += GROUP_SIZE) {
    const struct Place place = item_of(work, tile, item);
    if (place.y >= work.height || place.x >= work.width) continue;
    const int64_t from = place.y * job->row_words + place.x * job->pixel_words;
    const int64_t to = work.out + place.y * work.out_pitch + place.x * job->out_step;
    for (int c = 0; c < job->channels; ++c) {
      store_value(out + (to + c * job->out_channel_step), values[from + c], job->value_bytes);
    }
  }
}
