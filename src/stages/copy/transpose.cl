// Transposes packed pixels of up to four bytes. A square passes through local memory, a word for
// each pixel, so that both sides move whole quads along their own rows.
//
// The square has 64 pixels a side, and its rows are padded so that a column lies in different
// banks. RGB is stored word by word.
#include "device/tiles.cl"
#include "stages/copy/copy_job.h"

#define ITEMS (kTileItems / GROUP_SIZE)
/// With the spare column, 8 quads of 4 rows are in 32 different banks, whichever way they lie.
#define PITCH (kSquareSide + 1)

FUNCTION void spread(LOCAL uint32_t* square, struct Place quad, const uint32_t* words) {
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    const int word = i * PIXEL_BYTES / 4;
    square[quad.y * PITCH + 4 * quad.x + i] =
        funnel(words[word], words[min(word + 1, PIXEL_BYTES - 1)], i * PIXEL_BYTES % 4);
  }
}

/// A whole square of aligned rows, with all its loads under way at once.
FUNCTION void load_whole(LOCAL uint32_t* square, const GLOBAL uint8_t* from, int64_t pitch) {
  uint32_t words[ITEMS][PIXEL_BYTES];
#pragma unroll
  for (int item = 0; item < ITEMS; ++item) {
    const struct Place quad = quad_in_square(thread_index() + item * GROUP_SIZE);
    load_aligned_words(words[item], PIXEL_BYTES, from + quad.y * pitch + 4 * PIXEL_BYTES * quad.x);
  }
#pragma unroll
  for (int item = 0; item < ITEMS; ++item) {
    spread(square, quad_in_square(thread_index() + item * GROUP_SIZE), words[item]);
  }
}

/// The same for storing RGB. Neighbouring threads take neighbouring words, since a quad's three
/// stores would each write a third of every line that they touch.
FUNCTION void store_whole_rgb(const LOCAL uint32_t* square, GLOBAL uint8_t* to, int64_t pitch) {
#pragma unroll
  for (int i = 0; i < 3 * ITEMS; ++i) {
    const int y = thread_index() / 16 + i / 3 * (GROUP_SIZE / 16);
    const int x = thread_index() % 16 + i % 3 * 16;
    const LOCAL uint32_t* pixel = square + (x + x / 3) * PITCH + y;
    ((GLOBAL uint32_t*)(to + y * pitch))[x] =
        permute(pixel[0], pixel[PITCH], 0x654210 >> 4 * (x % 3) & 0xFFFF);
  }
}

KERNEL transpose(LAUNCH_PARAMETERS) {
  LOCAL_ARRAY uint32_t square[kSquareSide * PITCH];
  FIND_TILE(TransposeJob);
  const int top = tile.y * kSquareSide;
  const int left = tile.x * kSquareSide;
  const bool is_whole = top + kSquareSide <= work.height && left + kSquareSide <= work.width;
  const int64_t from = work.in + left * work.in_pitch + (int64_t)top * PIXEL_BYTES;
  const int64_t to = work.out + top * work.out_pitch + (int64_t)left * PIXEL_BYTES;

  if (is_whole && ((int)(from | work.in_pitch) & (PIXEL_BYTES == 4 ? 15 : 3)) == 0) {
    load_whole(square, in + from, work.in_pitch);
  } else {
#pragma unroll 1
    for (int item = thread_index(); item < kTileItems; item += GROUP_SIZE) {
      const struct Place quad = quad_in_square(item);
      const int pixels = left + quad.y < work.width ? min(work.height - top - 4 * quad.x, 4) : 0;
      uint32_t words[PIXEL_BYTES];
      load_skewed_words(words, PIXEL_BYTES, in,
                        from + quad.y * work.in_pitch + 4 * PIXEL_BYTES * quad.x,
                        pixels * PIXEL_BYTES);
      spread(square, quad, words);
    }
  }
  group_barrier();
  if (PIXEL_BYTES == 3 && is_whole && ((int)(to | work.out_pitch) & 3) == 0) {
    store_whole_rgb(square, out + to, work.out_pitch);
    return;
  }
#pragma unroll 1
  for (int item = thread_index(); item < kTileItems; item += GROUP_SIZE) {
    const struct Place here = quad_in_square(item);
    const struct Place place = quad_of(tile, here);
    const int pixels = pixels_in(work, place);
    if (pixels <= 0) continue;
    uint32_t values[4];
#pragma unroll
    for (int i = 0; i < 4; ++i) values[i] = square[(4 * here.x + i) * PITCH + here.y];
    store_pixels(out, out_offset(work, place, 4 * PIXEL_BYTES), values, PIXEL_BYTES, pixels);
  }
}
