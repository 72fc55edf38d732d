// Transposes packed pixels of up to four bytes. A square passes through local memory, a word for
// each pixel, so that both sides move whole quads along their own rows.
#include "device/tiles.cl"
#include "stages/copy/copy_job.h"

#define ITEMS (kTileItems / GROUP_SIZE)

KERNEL transpose(LAUNCH_PARAMETERS) {
  // With the spare column, 8 quads of 4 rows are in 32 different banks, whichever way they lie.
  LOCAL_ARRAY uint32_t square[kSquareSide][kSquareSide + 1];
  FIND_TILE(TransposeJob);
  const int top = tile.y * kSquareSide;
  const int left = tile.x * kSquareSide;

#pragma unroll 4
  for (int item = 0; item < ITEMS; ++item) {
    const struct Place here = quad_in_square(thread_index() + item * GROUP_SIZE);
    const int row = left + here.y;
    const int column = top + 4 * here.x;
    const int pixels = row < work.width ? min(work.height - column, 4) : 0;
    if (pixels <= 0) continue;
    uint32_t words[PIXEL_BYTES + 1];
    load_words(words, PIXEL_BYTES, in,
               work.in + row * work.in_pitch + (int64_t)column * PIXEL_BYTES, pixels * PIXEL_BYTES);
    words[PIXEL_BYTES] = 0;
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      const int first = i * PIXEL_BYTES;
      square[here.y][4 * here.x + i] = funnel(words[first / 4], words[first / 4 + 1], first % 4);
    }
  }
  group_barrier();
#pragma unroll 1
  for (int item = thread_index(); item < kTileItems; item += GROUP_SIZE) {
    const struct Place here = quad_in_square(item);
    const struct Place place = quad_of(tile, here);
    const int pixels = pixels_in(work, place);
    if (pixels <= 0) continue;
    uint32_t values[4];
#pragma unroll
    for (int i = 0; i < 4; ++i) values[i] = square[4 * here.x + min(i, pixels - 1)][here.y];
    store_pixels(out, out_offset(work, place, 4 * PIXEL_BYTES), values, PIXEL_BYTES, pixels);
  }
}
