// Correlation. SUMMING is as in `Summing`. With FUSED it does both passes of a small separable
// filter, and what is between them never leaves the group.
//
// A group stages its tile and the halo of one block of weights in local memory, a word for each
// value. Each thread then owns RUN results down one column, so that neighbouring threads are in
// different banks, and each value that it loads serves up to four weights from a register.
#include "device/tiles.cl"
#include "stages/convolve/convolve_job.h"
#include "stages/quads.cl"
#include "stages/window.cl"

#define RUN 8
/// A small group takes its tile in several parts.
#define PART_ROWS (RUN * GROUP_SIZE / kConvolveValues)
#define PITCH (kConvolveValues + 4 * kBlockColumns)
#define STAGED_ROWS (PART_ROWS + kBlockRows - 1)
/// This many threads stage a row that needs no border, and each takes this many rows.
#define LOADERS (kConvolveValues / 4)
#define LOADS ((STAGED_ROWS * LOADERS + GROUP_SIZE - 1) / GROUP_SIZE)

#if SUMMING >= 2
// The host gives no such job to a device that has no doubles.
#if SUMMING == 3 && defined(HAS_DOUBLES)
typedef double Sum;
#else
typedef float Sum;
#endif
FUNCTION Sum add_product(Sum sum, int weight, int value) {
  return sum + (Sum)float_of_bits(weight) * (Sum)float_of_bits(value);
}
FUNCTION void finish_run(int* results, const Sum* sums, struct Finish finish, int value_bytes) {
#pragma unroll
  for (int i = 0; i < RUN; ++i) results[i] = (int)bits_of_float((float)sums[i]);
}
#else
// Sums wrap, since the rows of a run that lie below the image are made from stale values.
#if SUMMING == 0
typedef uint32_t Sum;
typedef int Total;
#else
typedef uint64_t Sum;
typedef int64_t Total;
#endif
FUNCTION Sum add_product(Sum sum, int weight, int value) { return sum + (Sum)weight * (Sum)value; }
FUNCTION void finish_run(int* results, const Sum* sums, struct Finish finish, int value_bytes) {
  Total totals[RUN];
#pragma unroll
  for (int i = 0; i < RUN; ++i) totals[i] = (Total)(sums[i] + (Sum)finish.start);
  if (finish.scale != 0) {
#pragma unroll
    for (int i = 0; i < RUN; ++i) totals[i] = round_even((float)(int)totals[i] * finish.scale);
  } else if (finish.divisor != 0) {
#pragma unroll
    for (int i = 0; i < RUN; ++i) totals[i] /= finish.divisor;
  } else {
#pragma unroll
    for (int i = 0; i < RUN; ++i) {
      const Total odd = totals[i] >> finish.shift & finish.ties_to_even;
      totals[i] = (Total)((Sum)totals[i] - odd) >> finish.shift;
    }
  }
  const int white = value_bytes == 1 ? 255 : 65535;
#pragma unroll
  for (int i = 0; i < RUN; ++i) {
    const int level = totals[i] < 0 ? 0 : totals[i] > white ? white : (int)totals[i];
    results[i] = value_bytes == 4 ? (int)totals[i] : level;
  }
}
#endif

/// Four values of the input's row at `row`, from extended value `first`. Only `valid` are needed.
FUNCTION void load_extended(uint32_t* values, const GLOBAL uint8_t* in, int64_t row, int64_t first,
                            int valid, const GLOBAL struct ConvolveJob* job) {
  const struct Extension columns = job->window.columns;
  const int channels = job->window.channels;
  const int bytes = job->in_value_bytes;
  const int64_t position = (int64_t)columns.start * channels + first;
  if (position >= 0 && position + valid <= (int64_t)columns.full_length * channels) {
    const int64_t from = row + (position - (int64_t)columns.first_kept * channels) * bytes;
    load_quad(values, in, from, valid, bytes);
    return;
  }
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    const uint32_t index = (uint32_t)first + min(i, valid - 1);
    const int x = position_in(columns, job->window.border, index / channels);
    if (x >= 0) {
      values[i] =
          load_value(in + (row + ((int64_t)x * channels + index % channels) * bytes), bytes);
    }
  }
}

/// Stages rows that are wholly inside the image, with each thread's loads under way together.
/// `bytes` is a constant.
FUNCTION void stage_inside(LOCAL int* source, const GLOBAL uint8_t* in, int64_t from, int64_t pitch,
                           int rows, int values, int bytes) {
  const int top = thread_index() / LOADERS;
#pragma unroll 1
  for (int x = 4 * (thread_index() % LOADERS); x < values; x += 4 * LOADERS) {
    uint32_t words[LOADS][4];
#pragma unroll
    for (int k = 0; k < LOADS; ++k) {
      const int y = top + k * (GROUP_SIZE / LOADERS);
      load_skewed_words(words[k], bytes, in, from + y * pitch + x * bytes,
                        y < rows ? (values - x) * bytes : 0);
    }
#pragma unroll
    for (int k = 0; k < LOADS; ++k) {
      const int y = top + k * (GROUP_SIZE / LOADERS);
      uint32_t quad[4];
#pragma unroll
      for (int i = 0; i < 4; ++i) quad[i] = value_in(words[k], bytes, i);
      if (y < rows) *(LOCAL uint4*)(source + y * PITCH + x) = four_of(quad);
    }
  }
}

/// Stages `rows` extended rows from `top`, and `values` of each from `left`. Either may be 0 or
/// less.
FUNCTION void stage(LOCAL int* source, const GLOBAL uint8_t* in, int top, int rows, int64_t left,
                    int values, const GLOBAL struct ConvolveJob* job) {
  const struct Window window = job->window;
  const int row = window.rows.start + top;
  const int64_t position = (int64_t)window.columns.start * window.channels + left;
  if (row >= 0 && row + rows <= window.rows.full_length && position >= 0 &&
      position + values <= (int64_t)window.columns.full_length * window.channels) {
    const int bytes = job->in_value_bytes;
    const int64_t pitch = job->work.in_pitch;
    const int64_t from = job->work.in + (row - window.rows.first_kept) * pitch +
                         (position - (int64_t)window.columns.first_kept * window.channels) * bytes;
    if (SUMMING < 2 && bytes == 1) {
      stage_inside(source, in, from, pitch, rows, values, 1);
    } else if (SUMMING < 2 && bytes == 2) {
      stage_inside(source, in, from, pitch, rows, values, 2);
    } else {
      stage_inside(source, in, from, pitch, rows, values, 4);
    }
    return;
  }
  const int first = 4 * (thread_index() % (PITCH / 4));
#pragma unroll 1
  for (int k = thread_index() / (PITCH / 4); k < rows && first < values;
       k += GROUP_SIZE / (PITCH / 4)) {
    uint32_t quad[4];
#pragma unroll
    for (int i = 0; i < 4; ++i) quad[i] = job->zero;
    const int y = position_in(job->window.rows, job->window.border, top + k);
    if (y >= 0) {
      load_extended(quad, in, job->work.in + y * job->work.in_pitch, left + first,
                    min(values - first, 4), job);
    }
#pragma unroll
    for (int i = 0; i < 4; ++i) source[k * PITCH + first + i] = (int)quad[i];
  }
}

/// Adds one column of `rows` weights to a thread's sums, whose windows start at `column`.
FUNCTION void add_column(Sum* sums, const LOCAL int* column, const GLOBAL int4* weights, int rows) {
  int values[RUN + 3];
#pragma unroll
  for (int i = 0; i < RUN - 1; ++i) values[i] = column[i * PITCH];
#pragma unroll 1
  for (int top = 0; top < rows; top += 4) {
    const int4 four = weights[top / 4];
    const int each[4] = {four.x, four.y, four.z, four.w};
#pragma unroll
    for (int k = 0; k < 4; ++k) {
      values[RUN - 1 + k] = column[(top + RUN - 1 + k) * PITCH];
      if (top + k >= rows) continue;
#pragma unroll
      for (int i = 0; i < RUN; ++i) sums[i] = add_product(sums[i], each[k], values[i + k]);
    }
#pragma unroll
    for (int i = 0; i < RUN - 1; ++i) values[i] = values[i + 4];
  }
}

/// Adds one row of `columns` weights.
FUNCTION void add_row(Sum* sums, const LOCAL int* first, const GLOBAL int4* weights, int columns,
                      int channels) {
#pragma unroll 1
  for (int x = 0; x < columns; ++x) {
    const int weight = *(const GLOBAL int*)(weights + x * (kBlockRows / 4));
#pragma unroll
    for (int i = 0; i < RUN; ++i) {
      sums[i] = add_product(sums[i], weight, first[i * PITCH + x * channels]);
    }
  }
}

FUNCTION void clear(Sum* sums) {
#pragma unroll
  for (int i = 0; i < RUN; ++i) sums[i] = 0;
}

FUNCTION void keep_between(LOCAL int* column, const Sum* sums,
                           const GLOBAL struct ConvolveJob* job) {
  struct Finish shift = job->between;
  shift.scale = 0;
  shift.divisor = 0;
  int results[RUN];
  finish_run(results, sums, shift, 4);
#pragma unroll
  for (int i = 0; i < RUN; ++i) column[i * PITCH] = results[i];
}

/// `bytes` is a constant.
FUNCTION void store_run(GLOBAL uint8_t* to, int64_t pitch, const int* results, int rows,
                        int bytes) {
#pragma unroll
  for (int i = 0; i < RUN; ++i, to += pitch) {
    if (i < rows) store_value(to, results[i], bytes);
  }
}

KERNEL_FOR(SUMMING == 0 ? 4 : SUMMING == 2 ? 3 : 2) convolve(LAUNCH_PARAMETERS) {
  LOCAL_ARRAY uint4 room[STAGED_ROWS * PITCH / 4];
  LOCAL int* source = (LOCAL int*)room;
  FIND_TILE(ConvolveJob);
  const int height = job->window.height;
  const int width = job->window.width;
  const int channels = job->window.channels;
  const GLOBAL int4* table = (const GLOBAL int4*)(control + work.tables[0]);
  const int64_t left = (int64_t)tile.x * kConvolveValues;
  const int values = min((int)((int64_t)work.width * channels - left), (int)kConvolveValues);
  const int x = thread_index() % kConvolveValues;
  const int y = thread_index() / kConvolveValues * RUN;
  LOCAL int* own = source + y * PITCH + x;

#pragma unroll 1
  for (int part = 0; part < kConvolveRows; part += PART_ROWS) {
    const int top = tile.y * kConvolveRows + part;
    const int rows = min(work.height - top, (int)PART_ROWS);
    const bool has_results = y < rows && x < values;
    Sum sums[RUN];
    clear(sums);
#if FUSED
    const int staged = values + (width - 1) * channels;
    group_barrier();
    stage(source, in, top, rows > 0 ? rows + height - 1 : 0, left, staged, job);
    group_barrier();
    Sum further[RUN];
    clear(further);
    const bool has_further = y < rows && x + kConvolveValues < staged;
    if (has_further) add_column(further, own + kConvolveValues, table, height);
    if (y < rows && x < staged) add_column(sums, own, table, height);
    group_barrier();
    keep_between(own, sums, job);
    if (has_further) keep_between(own + kConvolveValues, further, job);
    group_barrier();
    clear(sums);
    if (has_results) {
      add_row(sums, own, (const GLOBAL int4*)(control + work.tables[1]), width, channels);
    }
#else
    int first_row = 0;
    int first_column = 0;
    do {
      const int block_rows = min(height - first_row, (int)kBlockRows);
      const int block_columns = min(width - first_column, (int)kBlockColumns);
      group_barrier();
      stage(source, in, top + first_row, rows > 0 ? rows + block_rows - 1 : 0,
            left + first_column * channels, values + (block_columns - 1) * channels, job);
      group_barrier();
      const GLOBAL int4* weights =
          table + (first_row / kBlockRows * width + first_column) * (kBlockRows / 4);
      if (has_results && block_rows == 1) add_row(sums, own, weights, block_columns, channels);
#pragma unroll 1
      for (int k = 0; k < block_columns && has_results && block_rows > 1; ++k) {
        add_column(sums, own + k * channels, weights + k * (kBlockRows / 4), block_rows);
      }
      first_column += kBlockColumns;
      if (first_column >= width) {
        first_column = 0;
        first_row += kBlockRows;
      }
    } while (first_row < height);
#endif
    if (has_results) {
      const int bytes = job->out_value_bytes;
      int results[RUN];
      finish_run(results, sums, job->finish, bytes);
      GLOBAL uint8_t* to = out + (work.out + (top + y) * work.out_pitch + (left + x) * bytes);
      if (SUMMING < 2 && bytes == 1) {
        store_run(to, work.out_pitch, results, rows - y, 1);
      } else if (SUMMING < 2 && bytes == 2) {
        store_run(to, work.out_pitch, results, rows - y, 2);
      } else {
        store_run(to, work.out_pitch, results, rows - y, 4);
      }
    }
  }
}
