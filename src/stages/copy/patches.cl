// Makes each patch of an image one row; see patches.h. An item is a pixel of the output.
#include "device/tiles.cl"
#include "stages/copy/copy_job.h"

KERNEL cut_patches(LAUNCH_PARAMETERS) {
  FIND_TILE(CutPatchesJob);
  const int length = job->side;
  const int block = job->block;
  const int bytes = job->value_bytes;
  const int64_t pixel_bytes = job->channels * bytes;
#pragma unroll 1
  for (int item = thread_index(); item < kTileItems; item += GROUP_SIZE) {
    const struct Place place = item_of(work, tile, item);
    if (place.y >= work.height || place.x >= work.width) continue;
    const int in_band = place.y % (job->columns * block);
    const int row = place.y / (job->columns * block) * block + in_band / block % block;
    const int column = in_band / (block * block) * block + in_band % block;
    const int64_t from = work.in + (row * length + place.x / length % length) * work.in_pitch +
                         (column * length + place.x % length) * pixel_bytes;
    const int64_t to = work.out + place.y * work.out_pitch + place.x * pixel_bytes;
    for (int c = 0; c < job->channels; ++c) {
      store_value(out + (to + c * bytes), load_value(in + (from + c * bytes), bytes), bytes);
    }
  }
}
