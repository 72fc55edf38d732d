// Sums the values, and their squares, down each window's columns. A thread slides down a run of one
// extended column.
#include "device/tiles.cl"
#include "stages/enhance/enhance_job.h"
#include "stages/window.cl"

/// `column` is negative in a constant border.
FUNCTION uint64_t term_at(const GLOBAL uint8_t* in, const GLOBAL struct ColumnSumsJob* job, int y,
                          int64_t column) {
  const int row = position_in(job->window.rows, job->window.border, y);
  if (row < 0 || column < 0) return 0;
  const uint32_t value = load_value(
      in + (job->work.in + row * job->work.in_pitch + column * job->value_bytes), job->value_bytes);
  if (job->terms != kSumBoth) return job->terms == kSumValues ? value : value * value;
  return (uint64_t)(value * value) << kColumnSumBits | value;
}

KERNEL column_sums(LAUNCH_PARAMETERS) {
  FIND_TILE(ColumnSumsJob);
  const int top = tile.y * job->run;
  const int bottom = min(top + job->run, work.height);
  const int reach = job->window.height - 1;
#pragma unroll 1
  for (int i = thread_index(); i < kGroupColumns && top < bottom; i += GROUP_SIZE) {
    struct Place place;
    place.x = tile.x * kGroupColumns + i;
    if (place.x >= work.width) continue;
    const int column = position_in(job->window.columns, job->window.border, place.x);
    uint64_t sum = 0;
#pragma unroll 1
    for (int y = top; y < top + reach; ++y) sum += term_at(in, job, y, column);
#pragma unroll 1
    for (place.y = top; place.y < bottom; ++place.y) {
      sum += term_at(in, job, place.y + reach, column);
      *(GLOBAL uint64_t*)(out + out_offset(work, place, 8)) = sum;
      sum -= term_at(in, job, place.y, column);
    }
  }
}
