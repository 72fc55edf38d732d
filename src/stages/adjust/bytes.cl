// Adjusts the colour of bytes; see `AdjustStage`. An item is a quad. No float is divided, so the
// bytes are right on any device.
//
// A pixel goes through up to four adjustments in registers. For contrast, mean.cl turns the tiles'
// sums into a mean on the device, and the last pass reads that mean from the launch's side buffer.
#include "stages/adjust/survey.cl"

#define COLOURS (CHANNELS < 3 ? 1 : 3)

FUNCTION uint32_t gray_of(const uint32_t* pixel) {
#if COLOURS == 1
  return pixel[0];
#else
  return (19595 * pixel[0] + 38470 * pixel[1] + 7471 * pixel[2] + 32768) >> 16;
#endif
}

#if COLOURS == 3
FUNCTION uint32_t falls_short(uint32_t hue) {
  const uint32_t words[8] = HUES_THAT_FALL_SHORT;
  uint32_t word = 0;
#pragma unroll
  for (int i = 0; i < 8; ++i) word = hue / 32 == (uint32_t)i ? words[i] : word;
  return word >> hue % 32 & 1;
}

FUNCTION void turn(uint32_t* pixel, uint32_t amount) {
  const uint32_t r = pixel[0];
  const uint32_t g = pixel[1];
  const uint32_t b = pixel[2];
  const uint32_t high = max(max((int)r, (int)g), (int)b);
  const uint32_t range = high - min(min(r, g), b);
  if (range == 0) return;
  // In sixths of a turn, times the range.
  uint32_t around = g == high ? 2 * range + b - r : 4 * range + r - g;
  if (r == high) around = (g < b ? 6 * range : 0) + g - b;
  uint32_t hue = 85 * around / (2 * range);
  if (hue * 2 * range == 85 * around) hue -= falls_short(hue);
  hue = (hue + amount) % 256;

  const uint32_t saturation = 255 * range / high;
  const uint32_t sector = 6 * hue / 255;
  const uint32_t along = 6 * hue % 255;
  const uint32_t low = (high * (255 - saturation) + 127) / 255;
  const uint32_t middle =
      (high * (65025 - saturation * (sector % 2 == 1 ? along : 255 - along)) + 32512) / 65025;
#pragma unroll
  for (int c = 0; c < 3; ++c) {
    const uint32_t from_own = (sector + 6 - 2 * c) % 6;
    const uint32_t dimmed = from_own == 1 || from_own == 4 ? middle : low;
    pixel[c] = from_own == 0 || from_own == 5 ? high : dimmed;
  }
}
#endif

FUNCTION void adjust(uint32_t* pixel, int kind, float amount, float pivot,
                     const GLOBAL uint32_t* table) {
#if COLOURS == 3
  if (kind == kJobHue) {
    turn(pixel, (uint32_t)amount);
    return;
  }
#endif
  if (kind == kJobSaturation) pivot = (float)gray_of(pixel);
  // Any larger factor gives the same bytes.
  const float factor = amount < 256 ? amount : 256;
#pragma unroll
  for (int c = 0; c < COLOURS; ++c) {
    pixel[c] = kind == kJobGamma
                   ? table[pixel[c]]
                   : clamped((int)(pivot + factor * ((float)pixel[c] - pivot)), 0, 255);
  }
}

KERNEL adjust_bytes(LAUNCH_PARAMETERS) {
  FIND_TILE(AdjustJob);
#if SURVEY
  LOCAL_ARRAY int64_t slots[SUM_SLOTS];
  uint32_t sum = 0;
#endif
#pragma unroll 1
  for (int item = thread_index(); item < kTileItems; item += GROUP_SIZE) {
    const struct Place place = item_of(work, tile, item);
    const int pixels = pixels_in(work, place);
    if (pixels <= 0) continue;
    uint32_t words[CHANNELS];
    load_words(words, CHANNELS, in, in_offset(work, place, 4 * CHANNELS), pixels * CHANNELS);
    uint32_t values[4 * CHANNELS];
#pragma unroll
    for (int i = 0; i < 4 * CHANNELS; ++i) values[i] = value_in(words, 1, i);
#pragma unroll 1
    for (int step = 0; step < kMostAdjustments; ++step) {
      if (step >= job->count) continue;  // As the bound, this aborts PoCL 6.0 with LLVM 18.
      const float pivot = pivot_of(job->kinds[step], side, work);
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        adjust(values + CHANNELS * i, job->kinds[step], job->amounts[step], pivot,
               (const GLOBAL uint32_t*)(control + work.tables[0]));
      }
    }
#if SURVEY
#pragma unroll
    for (int i = 0; i < 4; ++i) sum += i < pixels ? gray_of(values + CHANNELS * i) : 0;
#else
    store_values(out, out_offset(work, place, 4 * CHANNELS), values, 1, 4 * CHANNELS, 1,
                 pixels * CHANNELS);
#endif
  }
#if SURVEY
  store_tile_sum(slots, sum, out, work);
#endif
}
