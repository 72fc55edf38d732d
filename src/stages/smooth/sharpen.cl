// See `SharpenStage`. An item is a pixel.
#include "device/tiles.cl"
#include "stages/smooth/rules.h"

KERNEL sharpen(LAUNCH_PARAMETERS) {
  FIND_TILE(SharpenJob);
  const struct Window window = job->window;
  const int bytes = job->value_bytes;
  const int step = window.channels * bytes;
#pragma unroll 1
  for (int item = thread_index(); item < kTileItems; item += GROUP_SIZE) {
    const struct Place place = item_of(work, tile, item);
    if (place.y >= work.height || place.x >= work.width) continue;
    struct Place at = {window.rows.start + 1 + place.y, window.columns.start + 1 + place.x};
    const bool is_inner = at.y > 0 && at.y + 1 < window.rows.full_length && at.x > 0 &&
                          at.x + 1 < window.columns.full_length;
    at.y -= window.rows.first_kept;
    at.x -= window.columns.first_kept;
#pragma unroll 1
    for (int c = 0; c < window.channels; ++c) {
      const GLOBAL uint8_t* centre = in + (in_offset(work, at, step) + c * bytes);
      uint32_t value = load_value(centre, bytes);
      if (is_inner && c < job->colours) {
        float sum = 0;
#pragma unroll
        for (int x = -1; x <= 1; ++x) {
          const GLOBAL uint8_t* middle = centre + x * step;
          sum += number_of(load_value(middle - work.in_pitch, bytes), bytes) +
                 number_of(load_value(middle, bytes), bytes) +
                 number_of(load_value(middle + work.in_pitch, bytes), bytes);
        }
        value = value_of(sharpened(number_of(value, bytes), sum, job->factor, job->white, bytes),
                         bytes);
      }
      store_value(out + (out_offset(work, place, step) + c * bytes), value, bytes);
    }
  }
}
