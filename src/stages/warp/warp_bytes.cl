// Warps pixels of CHANNELS bytes, in fixed point; see `WarpStage`. An item is a quad. Tiles are
// squares, and neighbouring threads are a small block, so that they read few lines at any angle.
#include "stages/warp/source_map.cl"

#define ONE (1 << 14)

FUNCTION uint32_t nearest_pixel(const GLOBAL uint8_t* in, struct Work work, int y, int x,
                                bool inside) {
  uint32_t pixel;
  load_skewed_words(&pixel, 1, in, work.in + y * work.in_pitch + (int64_t)x * CHANNELS,
                    inside ? CHANNELS : 0);
  return pixel;
}

/// The weights sum to ONE, so each sum has 22 bits.
FUNCTION uint32_t blended_pixel(const GLOBAL struct WarpJob* job, const GLOBAL uint8_t* in,
                                struct Work work, struct Place at, bool inside) {
  const int x = min(max(at.x, ONE / 2) - ONE / 2, (job->in_width - 1) * ONE);
  const int y = min(max(at.y, ONE / 2) - ONE / 2, (job->in_height - 1) * ONE);
  const int right = x % ONE;
  const int below = y % ONE;
  const int both = (right * below + ONE / 2) / ONE;
  // A tap that has no weight may not exist.
  const int64_t first = work.in + y / ONE * work.in_pitch + x / ONE * CHANNELS;
  const int bytes = !inside ? 0 : right > 0 ? 2 * CHANNELS : CHANNELS;
  uint32_t upper[2];
  uint32_t lower[2];
  load_skewed_words(upper, (CHANNELS + 1) / 2, in, first, bytes);
  load_skewed_words(lower, (CHANNELS + 1) / 2, in, below > 0 ? first + work.in_pitch : first,
                    bytes);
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

KERNEL_FOR(4 - BILINEAR - IS_SM120) warp_bytes(LAUNCH_PARAMETERS) {
  FIND_TILE(WarpJob);
#pragma unroll 1
  for (int item = thread_index(); item < kTileItems; item += GROUP_SIZE) {
    const struct Place place = quad_of(tile, quad_in_square(item));
    const int pixels = pixels_in(work, place);
    if (pixels <= 0) continue;
    struct Place at[4];
    const int insides = locate(job, control, work, place.y, 4 * place.x, 4, at);
    // With no branch among the four, their loads are under way together.
    uint32_t values[4];
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      const bool inside = (insides >> i & 1) != 0;
      const uint32_t pixel =
          BILINEAR ? blended_pixel(job, in, work, at[i], inside)
                   : nearest_pixel(in, work, at[i].y >> job->shift, at[i].x >> job->shift, inside);
      values[i] = inside ? pixel : job->fill[0];
    }
    store_pixels(out, out_offset(work, place, 4 * CHANNELS), values, CHANNELS, pixels);
  }
}
