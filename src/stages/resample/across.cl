// The horizontal pass over bytes, with integer weights.
//
// A group stages the source of 32 rows of its columns in local memory, with loads of 16 bytes. Then
// neighbouring threads take the same column of different rows: they share its weights, and with an
// odd pitch their pixels are in different banks. The results go back through local memory too, so
// that they are stored along rows.
//
// Runs count quads of the source, and their weights are padded with zeros to match, so every byte
// has a fixed place in its word. Weights are below 2^23, and their sizes add up to less than 2^23,
// so a sum of bytes fits int32.
#include "device/tiles.cl"
#include "stages/resample/resample_job.h"

#define SOURCE_PITCH (kAcrossSourceWords + 1)
#define RESULT_PITCH (kAcrossResultWords + 1)
/// This many threads stage one row, 16 bytes each at a time. Four such rows fill the banks.
#define LOADERS 8
#define LOADS (kAcrossSourceWords / 4 / LOADERS)

/// Stages `words` words of each row, from its byte `begin`.
FUNCTION void stage_rows(LOCAL uint32_t* source, const GLOBAL uint8_t* in, struct Work work,
                         int top, int begin, int words, int row_bytes) {
#pragma unroll 1
  for (int i = thread_index(); i < kAcrossRows * LOADERS; i += GROUP_SIZE) {
    const int row = i / LOADERS;
    if (top + row >= work.height) continue;
    const int64_t from = work.in + (top + row) * work.in_pitch + begin;
    uint32_t loaded[LOADS][4];
#pragma unroll
    for (int load = 0; load < LOADS; ++load) {
      const int word = 4 * (i % LOADERS + LOADERS * load);
      if (word < words) {
        load_words(loaded[load], 4, in, from + 4 * word, row_bytes - begin - 4 * word);
      }
    }
#pragma unroll
    for (int load = 0; load < LOADS; ++load) {
      const int word = 4 * (i % LOADERS + LOADERS * load);
      if (word >= words) continue;
#pragma unroll
      for (int k = 0; k < 4; ++k) source[row * SOURCE_PITCH + word + k] = loaded[load][k];
    }
  }
}

FUNCTION void add_quad(int* sums, const LOCAL uint32_t* four, int4 weights) {
  uint32_t words[CHANNELS];
#pragma unroll
  for (int c = 0; c < CHANNELS; ++c) words[c] = four[c];
#pragma unroll
  for (int c = 0; c < CHANNELS; ++c) {
    sums[c] = add_product24(sums[c], weights.x, value_in(words, 1, c));
    sums[c] = add_product24(sums[c], weights.y, value_in(words, 1, CHANNELS + c));
    sums[c] = add_product24(sums[c], weights.z, value_in(words, 1, 2 * CHANNELS + c));
    sums[c] = add_product24(sums[c], weights.w, value_in(words, 1, 3 * CHANNELS + c));
  }
}

KERNEL resample_across(LAUNCH_PARAMETERS) {
  LOCAL_ARRAY uint32_t source[kAcrossRows * SOURCE_PITCH];
  LOCAL_ARRAY uint32_t result[kAcrossRows * RESULT_PITCH];
  FIND_TILE(AcrossJob);
  const int top = tile.y * kAcrossRows;
  const int left = tile.x * job->tile_columns;
  const int columns = min(job->tile_columns, work.width - left);
  const GLOBAL struct Run* runs = (const GLOBAL struct Run*)(control + work.tables[0]) + left;
  const GLOBAL int4* weights = (const GLOBAL int4*)(control + work.tables[0] + job->weights) +
                               (int64_t)left * job->weights_step;

  // A mirrored result has its runs in reverse. Four quads are a multiple of 16 bytes.
  const struct Run one_end = runs[0];
  const struct Run other_end = runs[columns - 1];
  const int first = min(one_end.first, other_end.first) & ~3;
  const int end = max(one_end.first + one_end.count, other_end.first + other_end.count);
  stage_rows(source, in, work, top, 4 * CHANNELS * first, CHANNELS * (end - first),
             job->in_row_bytes);
  group_barrier();

  const int lane = thread_index() % kAcrossRows;
  const int team = thread_index() / kAcrossRows;
  const bool to_bytes = job->between == kBetweenBytes;
#pragma unroll 1
  for (int x = team; x < columns && top + lane < work.height; x += GROUP_SIZE / kAcrossRows) {
    const struct Run run = runs[x];
    const LOCAL uint32_t* quads = source + lane * SOURCE_PITCH + CHANNELS * (run.first - first);
    const GLOBAL int4* own_weights = weights + x * job->weights_step;
    int sums[CHANNELS];
#pragma unroll
    for (int c = 0; c < CHANNELS; ++c) sums[c] = job->half_unit;
#pragma unroll 2
    for (int q = 0; q < run.count; ++q) add_quad(sums, quads + CHANNELS * q, own_weights[q]);

    LOCAL uint32_t* row = result + lane * RESULT_PITCH;
#pragma unroll
    for (int c = 0; c < CHANNELS; ++c) {
      const int value = sums[c] >> job->shift;
      if (to_bytes) {
        ((LOCAL uint8_t*)row)[CHANNELS * x + c] = (uint8_t)clamped(value, 0, 255);
      } else {
        row[CHANNELS * x + c] = value;
      }
    }
  }
  group_barrier();

  const int quad_words = to_bytes ? CHANNELS : 4 * CHANNELS;
  const int rows = min(work.height - top, (int)kAcrossRows);
#pragma unroll 1
  for (int y = team; y < rows; y += GROUP_SIZE / kAcrossRows) {
    GLOBAL uint32_t* to =
        (GLOBAL uint32_t*)(out + (work.out + (top + y) * work.out_pitch)) + left / 4 * quad_words;
#pragma unroll
    for (int word = 0; word < kAcrossResultWords; word += kAcrossRows) {
      if (word + lane < columns / 4 * quad_words) {
        to[word + lane] = result[y * RESULT_PITCH + word + lane];
      }
    }
  }
}
