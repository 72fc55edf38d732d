// Copies packed rows, and mirrors them if MIRROR_BYTES, the size of a pixel, is not 0. An item is
// 16 aligned bytes of the output, so stores are as wide as they can be wherever a row starts.
//
// A mirrored item is reversed in registers.
#include "device/tiles.cl"
#include "stages/copy/copy_job.h"

#if MIRROR_BYTES > 0
/// How far into a pixel an item can start and take the quick way, and the pixels that it touches.
#define MOST_PHASE (MIRROR_BYTES % 3 == 0 ? MIRROR_BYTES / 3 * 2 : 0)
#define PIXELS ((MOST_PHASE + 16 + MIRROR_BYTES - 1) / MIRROR_BYTES)
#define SPAN_BYTES (PIXELS * MIRROR_BYTES)
#define SPAN_WORDS ((SPAN_BYTES + 3) / 4)

/// Where byte `i` of a mirrored run of `bytes` bytes comes from.
#define MIRRORED(i, bytes) ((bytes) - MIRROR_BYTES - (i) + 2 * ((i) % MIRROR_BYTES))

/// Bytes `i` and `i + 1` of the mirrored span. `i` is a constant.
FUNCTION uint32_t mirrored_pair(const uint32_t* span, int i) {
  const int a = MIRRORED(min(i, SPAN_BYTES - 1), SPAN_BYTES);
  const int b = MIRRORED(min(i + 1, SPAN_BYTES - 1), SPAN_BYTES);
  return permute(span[a / 4], span[b / 4], a % 4 | (4 + b % 4) << 4);
}

/// Loads the 16 bytes from `begin` of the mirrored row, unless that needs pixels outside it.
FUNCTION bool load_item(uint32_t* words, const GLOBAL uint8_t* in, int64_t row, int row_bytes,
                        int begin) {
  const int phase = (int)((uint32_t)begin % MIRROR_BYTES);
  const int from = row_bytes - (begin - phase) - SPAN_BYTES;
  if (phase > MOST_PHASE || from < 0) return false;
  uint32_t span[SPAN_WORDS];
  load_words(span, SPAN_WORDS, in, row + from, SPAN_BYTES);
  uint32_t mirrored[7];
#pragma unroll
  for (int i = 0; i < 7; ++i) {
    mirrored[i] = permute(mirrored_pair(span, 4 * i), mirrored_pair(span, 4 * i + 2), 0x5410);
  }
#pragma unroll
  for (int i = 0; i < 5; ++i) {
    if (MOST_PHASE >= 4 && phase >= 4) mirrored[i] = phase >= 8 ? mirrored[i + 2] : mirrored[i + 1];
  }
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    words[i] = MOST_PHASE == 0 ? mirrored[i] : funnel(mirrored[i], mirrored[i + 1], phase & 3);
  }
  return true;
}
#else
#define MIRRORED(i, bytes) (i)

FUNCTION bool load_item(uint32_t* words, const GLOBAL uint8_t* in, int64_t row, int row_bytes,
                        int begin) {
  load_words(words, 4, in, row + begin, 16);
  return true;
}
#endif

KERNEL copy_rows(LAUNCH_PARAMETERS) {
  FIND_TILE(RowsJob);
  const int row_bytes = job->row_bytes;
#pragma unroll 1
  for (int i = thread_index(); i < kTileItems; i += GROUP_SIZE) {
    const struct Place item = item_of(work, tile, i);
    const int64_t from = work.in + item.y * work.in_pitch;
    const int64_t to = work.out + item.y * work.out_pitch;
    const int begin = 16 * item.x - ((int)to & 15);
    if (item.y >= work.height || begin >= row_bytes) continue;
    uint32_t words[4];
    if (begin >= 0 && begin + 16 <= row_bytes && load_item(words, in, from, row_bytes, begin)) {
      store_four_words(out + (to + begin), words);
      continue;
    }
#pragma unroll 1
    for (int at = max(begin, 0); at < min(begin + 16, row_bytes); ++at) {
      out[to + at] = in[from + MIRRORED(at, row_bytes)];
    }
  }
}
