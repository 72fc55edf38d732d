// The vertical pass, which ends in the sink. An item is a quad. BETWEEN is the type of its input:
// 0 for bytes, 1 for int32 and 2 for float32. Rows of bytes may have any alignment, since they are
// the image itself where its width does not change.
//
// Integer sums fit int32: the largest, with OpenCV's Lanczos filter, is 1.97 * 255 * 2^22.
#define SINK_TABLE 1
#define SINK_FORMULA (BETWEEN == 2)
#include "stages/resample/resample_job.h"
#include "stages/sink.cl"

#define VALUE_BYTES (BETWEEN == 0 ? 1 : 4)
#define QUAD_WORDS (VALUE_BYTES * CHANNELS)
#define QUAD_VALUES (4 * CHANNELS)

#if BETWEEN == 2
typedef float Sum;

FUNCTION Sum add_tap(const GLOBAL struct DownJob* job, Sum sum, uint32_t weight, uint32_t value) {
  return sum + float_of_bits(weight) * float_of_bits(value);
}
FUNCTION uint32_t finish(const GLOBAL struct DownJob* job, Sum sum) {
  return value_of(sum, job->sink.from_bytes);
}
#else
typedef int Sum;

FUNCTION Sum add_tap(const GLOBAL struct DownJob* job, Sum sum, uint32_t weight, uint32_t value) {
  if (BETWEEN == 0) return add_product24(sum, (int)weight, (int)value);
  return sum + ((int)weight * (int)value >> (job->is_opencv_linear ? 16 : 0));
}
FUNCTION uint32_t finish(const GLOBAL struct DownJob* job, Sum sum) {
  if (BETWEEN == 1 && job->box_scale != 0) return value_of((float)sum * job->box_scale, 1);
  return clamped(sum >> job->shift, 0, 255);
}
#endif

KERNEL_FOR(BETWEEN > 0 && CHANNELS == 4 && IS_SM120 ? 2 : ANY_GROUPS)
resample_down(LAUNCH_PARAMETERS) {
  LOCAL_ARRAY uint32_t table[SINK_TABLE_WORDS];
  FIND_TILE(DownJob);
  load_sink_table(table, &job->sink, control, work);
#pragma unroll 1
  for (int item = thread_index(); item < kTileItems; item += GROUP_SIZE) {
    const struct Place place = item_of(work, tile, item);
    const int pixels = pixels_in(work, place);
    if (pixels <= 0) continue;
    const struct Run run = ((const GLOBAL struct Run*)(control + work.tables[0]))[place.y];
    const GLOBAL uint32_t* weights =
        (const GLOBAL uint32_t*)(control + work.tables[0] + job->weights) +
        (int64_t)place.y * job->weights_step;
    struct Place source = place;
    source.y = run.first;
    int64_t from = in_offset(work, source, 4 * QUAD_WORDS);
    // At an edge, OpenCV's linear filter has one row, but keeps both its weights.
    const int taps = BETWEEN == 1 && job->is_opencv_linear ? 2 : run.count;
    const int64_t pitch = run.count > 1 ? work.in_pitch : 0;

    Sum sums[QUAD_VALUES];
#pragma unroll
    for (int i = 0; i < QUAD_VALUES; ++i) sums[i] = job->half_unit;
#pragma unroll 2
    for (int k = 0; k < taps; ++k, from += pitch) {
      uint32_t words[QUAD_WORDS];
      if (BETWEEN == 0) {
        load_words(words, QUAD_WORDS, in, from, pixels * QUAD_WORDS);
      } else {
        load_aligned_words(words, QUAD_WORDS, in + from);
      }
#pragma unroll
      for (int i = 0; i < QUAD_VALUES; ++i) {
        sums[i] = add_tap(job, sums[i], weights[k], value_in(words, VALUE_BYTES, i));
      }
    }

    uint32_t values[QUAD_VALUES];
#pragma unroll
    for (int i = 0; i < QUAD_VALUES; ++i) values[i] = finish(job, sums[i]);
    sink_quad(&job->sink, table, out, work, place, values, pixels);
  }
}
