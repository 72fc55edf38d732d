// Warps pixels of CHANNELS bytes, in fixed point; see `WarpStage`. An item is a quad. Tiles are
// squares, and neighbouring threads are a small block, so that they read few lines at any angle.
#include "stages/warp/source_map.cl"

#define ONE (1 << 14)

FUNCTION uint32_t nearest_pixel(const GLOBAL uint8_t* in, struct Work work, int y, int x) {
  uint32_t pixel;
  load_words(&pixel, 1, in, work.in + y * work.in_pitch + (int64_t)x * CHANNELS, CHANNELS);
  return pixel;
}

/// The weights sum to ONE, so each sum has 22 bits.
FUNCTION uint32_t blended_pixel(const GLOBAL struct WarpJob* job, const GLOBAL uint8_t* in,
                                struct Work work, struct Place at) {
  const int x = clamped(at.x - ONE / 2, 0, (job->in_width - 1) * ONE);
  const int y = clamped(at.y - ONE / 2, 0, (job->in_height - 1) * ONE);
  const int right = x % ONE;
  const int below = y % ONE;
  const int both = (right * below + ONE / 2) / ONE;
  // A tap that has no weight may not exist.
  const int64_t first = work.in + y / ONE * work.in_pitch + x / ONE * CHANNELS;
  const int bytes = right > 0 ? 2 * CHANNELS : CHANNELS;
  uint32_t upper[2];
  uint32_t lower[2];
  load_words(upper, (CHANNELS + 1) / 2, in, first, bytes);
  load_words(lower, (CHANNELS + 1) / 2, in, below > 0 ? first + work.in_pitch : first, bytes);
  uint32_t pixel = 0;
#pragma unroll
  for (int c = 0; c < CHANNELS; ++c) {
    int sum = add_product24(0, ONE - right - below + both, value_in(upper, 1, c));
    sum = add_product24(sum, right - both, value_in(upper, 1, CHANNELS + c));
    sum = add_product24(sum, below - both, value_in(lower, 1, c));
    sum = add_product24(sum, both, value_in(lower, 1, CHANNELS + c));
    pixel |= (uint32_t)sum / ONE << 8 * c;
  }
  return pixel;
}

KERNEL warp_bytes(LAUNCH_PARAMETERS) {
  FIND_TILE(WarpJob);
#pragma unroll 1
  for (int item = thread_index(); item < kTileItems; item += GROUP_SIZE) {
    const struct Place place = quad_of(tile, quad_in_square(item));
    const int pixels = pixels_in(work, place);
    if (pixels <= 0) continue;
    uint32_t values[4];
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      struct Place at;
      values[i] = job->fill[0];
      if (!locate(job, control, work, place.y, 4 * place.x + i, &at)) continue;
      values[i] = BILINEAR ? blended_pixel(job, in, work, at)
                           : nearest_pixel(in, work, at.y >> job->shift, at.x >> job->shift);
    }
    store_pixels(out, out_offset(work, place, 4 * CHANNELS), values, CHANNELS, pixels);
  }
}
