// Packed pixels to a tensor: nothing but a load and the sink. An item is a quad.
#define SINK_TABLE (VALUE_BYTES == 1)
#define SINK_FORMULA (VALUE_BYTES > 1)
#include "stages/point/point_job.h"
#include "stages/sink.cl"

#define QUAD_WORDS (VALUE_BYTES * CHANNELS)

KERNEL tensor(LAUNCH_PARAMETERS) {
  LOCAL_ARRAY uint32_t table[SINK_TABLE_WORDS];
  FIND_TILE(TensorJob);
  load_sink_table(table, &job->sink, control, work);
#pragma unroll 1
  for (int item = thread_index(); item < kTileItems; item += GROUP_SIZE) {
    const struct Place place = item_of(work, tile, item);
    const int pixels = pixels_in(work, place);
    if (pixels <= 0) continue;
    uint32_t words[QUAD_WORDS];
    load_words(words, QUAD_WORDS, in, in_offset(work, place, 4 * QUAD_WORDS), pixels * QUAD_WORDS);
    uint32_t values[4 * CHANNELS];
#pragma unroll
    for (int i = 0; i < 4 * CHANNELS; ++i) values[i] = value_in(words, VALUE_BYTES, i);
    sink_quad(&job->sink, table, out, work, place, values, pixels);
  }
}
