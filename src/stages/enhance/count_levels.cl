// Counts levels. A group counts its tile in local memory if the bins fit there.
#include "device/tiles.cl"
#include "stages/enhance/rules.h"
#include "stages/quads.cl"
#include "stages/window.cl"

#define QUADS (kCountValues / 4)

KERNEL count_levels(LAUNCH_PARAMETERS) {
  LOCAL_ARRAY uint32_t own[kClaheNodes];
  FIND_TILE(CountJob);
  const int channels = job->channels;
  const int bytes = job->value_bytes;
  const int bins = job->bins * channels;
  const int local_bins = bins <= kClaheNodes ? bins : 0;
  for (int i = thread_index(); i < local_bins; i += GROUP_SIZE) own[i] = 0;
  group_barrier();

  const uint32_t cell_values = (uint32_t)job->cell_width * channels;
  const int tiles_down = (job->cell_height + kCountRows - 1) / kCountRows;
  const int tiles_across = (int)(work.tiles_across / job->cells_across);
  const int cell_y = tile.y / tiles_down;
  const int cell_x = tile.x / tiles_across;
  const int cell = cell_y * job->cells_across + cell_x;
  const int top = tile.y % tiles_down * kCountRows;
  const int rows = cell < job->cells ? min(job->cell_height - top, (int)kCountRows) : 0;
  const uint32_t in_cell = tile.x % tiles_across * kCountValues + thread_index() % QUADS * 4;
  const int valid = in_cell < cell_values ? (int)min(cell_values - in_cell, 4U) : 0;
  const uint32_t first = cell_x * cell_values + in_cell;
  GLOBAL uint32_t* counts = (GLOBAL uint32_t*)(out + work.out) + (int64_t)cell * bins;
#pragma unroll 1
  for (int y = thread_index() / QUADS; y < rows && valid > 0; y += GROUP_SIZE / QUADS) {
    const int64_t row =
        work.in + border_index(cell_y * job->cell_height + top + y, work.height, kJobReflect101) *
                      work.in_pitch;
    uint32_t values[4];
    if (first + valid <= (uint32_t)work.width * channels) {
      load_quad(values, in, row + (int64_t)first * bytes, valid, bytes);
    } else {  // Only a grid of one channel goes past the input.
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        const int64_t x = border_index((int)first + i, work.width, kJobReflect101);
        values[i] = load_value(in + (row + x * bytes), bytes);
      }
    }
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      if (i >= valid) continue;
      const uint32_t bin = (first + i) % channels * job->bins +
                           (job->bins == kClaheNodes ? node_above(values[i]) : values[i]);
      if (local_bins > 0) {
        add_to_local(own + bin, 1);
      } else {
        add_to_global(counts + bin, 1);
      }
    }
  }
  group_barrier();
  for (int i = thread_index(); i < local_bins; i += GROUP_SIZE) {
    if (own[i] > 0) add_to_global(counts + i, own[i]);
  }
}
