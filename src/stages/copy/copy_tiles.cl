// Copies between any strides, transposes among them. A square of pixels passes through local
// memory, so that each side can be walked in the direction in which its pixels are closest.
#include "device/tiles.cl"
#include "stages/copy/copy_job.h"

/// Pixel `i` of the square, counting down its columns if `by_columns`.
FUNCTION struct Place pixel_of(int i, int by_columns) {
  struct Place pixel;
  pixel.y = by_columns ? i % kCopyTileSide : i / kCopyTileSide;
  pixel.x = by_columns ? i / kCopyTileSide : i % kCopyTileSide;
  return pixel;
}

KERNEL copy_tiles(LAUNCH_PARAMETERS) {
  // The spare column puts the values of a column in different banks.
  LOCAL_ARRAY uint32_t square[4][kCopyTileSide][kCopyTileSide + 1];
  FIND_TILE(TilesJob);
  const int top = tile.y * kCopyTileSide;
  const int left = tile.x * kCopyTileSide;

  for (int i = thread_index(); i < kCopyTileSide * kCopyTileSide; i += GROUP_SIZE) {
    const struct Place pixel = pixel_of(i, job->reads_by_columns);
    if (top + pixel.y >= work.height || left + pixel.x >= work.width) continue;
    const int64_t from =
        work.in + (top + pixel.y) * work.in_pitch + (left + pixel.x) * job->in_step;
#pragma unroll
    for (int c = 0; c < 4; ++c) {
      if (c >= job->channels) continue;
      square[c][pixel.y][pixel.x] = load_value(in + (from + c * job->in_channel_step), VALUE_BYTES);
    }
  }
  group_barrier();
  for (int i = thread_index(); i < kCopyTileSide * kCopyTileSide; i += GROUP_SIZE) {
    const struct Place pixel = pixel_of(i, job->writes_by_columns);
    if (top + pixel.y >= work.height || left + pixel.x >= work.width) continue;
    const int64_t to =
        work.out + (top + pixel.y) * work.out_pitch + (left + pixel.x) * job->out_step;
#pragma unroll
    for (int c = 0; c < 4; ++c) {
      if (c >= job->channels) continue;
      store_value(out + (to + c * job->out_channel_step), square[c][pixel.y][pixel.x], VALUE_BYTES);
    }
  }
}
