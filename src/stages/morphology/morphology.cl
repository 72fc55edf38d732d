// One pass of an erosion or a dilation. An item is four values of a row, whatever their channels.
#include "device/tiles.cl"
#include "stages/morphology/morphology_job.h"
#include "stages/morphology/rules.h"
#include "stages/quads.cl"

/// Lowers `ranks` to those of the row's values from `first` on. Outside the row's `count` values,
/// each takes its own channel of the pixel at that edge.
FUNCTION void take_quad(uint32_t* ranks, const GLOBAL struct MorphologyJob* job,
                        const GLOBAL uint8_t* from, int64_t row, int first, int count, int valid) {
  const int bytes = job->value_bytes;
  uint32_t values[4];
  if (first >= 0 && first + valid <= count) {
    load_quad(values, from, row + (int64_t)first * bytes, valid, bytes);
  } else {
    const int channels = job->channels;
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      int place = first + i;
      if (place < 0) place = channels - 1 - (-1 - place) % channels;
      if (place >= count) place = count - channels + place % channels;
      values[i] = load_value(from + (row + (int64_t)place * bytes), bytes);
    }
  }
#pragma unroll
  for (int i = 0; i < 4; ++i) ranks[i] = min(ranks[i], rank_of(values[i], bytes, job->inverter));
}

KERNEL_FOR(IS_SM120 ? 4 : ANY_GROUPS) morphology(LAUNCH_PARAMETERS) {
  FIND_TILE(MorphologyJob);
  const struct JobTaps rows = job->rows;
  const struct JobTaps columns = job->columns;
  const int bytes = job->value_bytes;
  const int channels = job->channels;
#pragma unroll 1
  for (int item = thread_index(); item < kTileItems; item += GROUP_SIZE) {
    const struct Place place = item_of(work, tile, item);
    const int valid = min(work.width * channels - 4 * place.x, 4);
    if (place.y >= work.height || valid <= 0) continue;
    uint32_t ranks[4] = {~0U, ~0U, ~0U, ~0U};
#pragma unroll 1
    for (int i = 0; i < rows.count; ++i) {
      const int y =
          clamped(place.y + rows.first + min(i * rows.step, rows.span), 0, rows.length - 1);
#pragma unroll 1
      for (int k = 0; k < columns.count; ++k) {
        const int shift = columns.first + min(k * columns.step, columns.span);
        take_quad(ranks, job, in, work.in + y * work.in_pitch, 4 * place.x + shift * channels,
                  columns.length * channels, valid);
      }
    }
    if (job->merges != 0) {
      take_quad(ranks, job, side, work.side + place.y * job->side_pitch, 4 * place.x,
                work.width * channels, valid);
    }
#pragma unroll
    for (int i = 0; i < 4; ++i) ranks[i] = bits_of_rank(ranks[i], bytes, job->inverter);
    if (bytes == 4) {
      store_words(out, out_offset(work, place, 16), ranks, 4, 4 * valid);
    } else {
      store_quad(out, out_offset(work, place, 4 * bytes), ranks, valid, bytes);
    }
  }
}
