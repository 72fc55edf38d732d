// Upsamples the chroma, and makes RGB. An item is a quad.
#include "codecs/jpeg/rules.h"
#include "device/tiles.cl"
#include "stages/jpeg/jpeg_job.h"

/// The sample of a halved axis that is next nearest to a pixel. An edge is its own neighbour.
FUNCTION int next_nearest(int pixel, int samples) {
  return clamped(pixel / 2 + (pixel % 2 == 1 ? 1 : -1), 0, samples - 1);
}

/// The chroma of the picture's pixel at `y` and `x`, from the plane that starts at `start`.
FUNCTION int chroma_at(const GLOBAL struct JpegPixelsJob* job, const GLOBAL uint8_t* in,
                       int64_t start, int y, int x) {
  const bool halves_rows = job->halves_rows != 0;
  const bool halves_columns = job->halves_columns != 0;
  const int64_t near = start + (halves_rows ? y / 2 : y) * job->chroma_pitch;
  const int column = halves_columns ? x / 2 : x;
  // libjpeg-turbo does not blend halved chroma that is very narrow.
  if (halves_columns ? job->chroma_width <= 2 : !halves_rows) return in[near + column];
  const int64_t far =
      halves_rows ? start + next_nearest(y, job->chroma_height) * job->chroma_pitch : near;
  const int next = halves_columns ? next_nearest(x, job->chroma_width) : column;
  const int sum = blend_of(blend_of(in[near + column], in[far + column]),
                           blend_of(in[near + next], in[far + next]));
  return (sum + chroma_rounding(halves_columns, halves_rows, x % 2 == 1, y % 2 == 1)) >> 4;
}

KERNEL jpeg_pixels(LAUNCH_PARAMETERS) {
  FIND_TILE(JpegPixelsJob);
#pragma unroll 1
  for (int item = thread_index(); item < kTileItems; item += GROUP_SIZE) {
    const struct Place place = item_of(work, tile, item);
    const int count = pixels_in(work, place);
    if (count <= 0) continue;
    const int y = job->top + place.y;
    uint32_t pixels[4];
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      const int x = 4 * place.x + min(i, count - 1);
      const int luma = in[work.in + place.y * work.in_pitch + x];
      const int cb = chroma_at(job, in, work.in + job->chroma[0], y, job->left + x);
      const int cr = chroma_at(job, in, work.in + job->chroma[1], y, job->left + x);
      pixels[i] = job->is_ycbcr != 0 ? rgb_of_ycbcr(luma, cb, cr) : luma | cb << 8 | cr << 16;
    }
    store_pixels(out, out_offset(work, place, 12), pixels, 3, count);
  }
}
