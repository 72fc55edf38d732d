// Storing quads of CHANNELS channels, normalised and in either layout. A kernel that ends with this
// does the work of a tensor stage after its own, without another pass over memory.
//
// The including file sets SINK_TABLE to 1 if its values can be bytes, and SINK_FORMULA to 1 if they
// can be wider. The table is the job's second: 256 results for each channel.
#include "device/tiles.cl"
#include "stages/sink_job.h"

#define SINK_TABLE_WORDS (SINK_TABLE ? 256 * CHANNELS : 1)

/// The whole group must call this.
FUNCTION void load_sink_table(LOCAL uint32_t* table, const GLOBAL struct Sink* sink,
                              const GLOBAL uint8_t* control, struct Work work) {
#if SINK_TABLE
  if (sink->conversion == kStoreFromTable) {
    const GLOBAL uint32_t* from =
        (const GLOBAL uint32_t*)(control + work.tables[1]) + 256 * sink->first_channel;
    for (int i = thread_index(); i < SINK_TABLE_WORDS; i += GROUP_SIZE) table[i] = from[i];
  }
  group_barrier();
#endif
}

/// The nearest float16 or bfloat16, with ties to even. Every NaN gives the same bits.
FUNCTION uint32_t half_of(float number, int is_bfloat) {
  const uint32_t bits = bits_of_float(number);
  const uint32_t size = bits & 0x7FFFFFFF;
  if (size > 0x7F800000) return is_bfloat ? 0x7FC0 : 0x7E00;
  if (is_bfloat) return (bits + 0x7FFF + (bits >> 16 & 1)) >> 16;
  const uint32_t sign = bits >> 16 & 0x8000;
  if (size >= 0x47800000) return sign | 0x7C00;
  // Below 2^-14, a float16 counts units of 2^-24.
  if (size < 0x38800000) return sign | round_even(float_of_bits(size) * 16777216.0F);
  return sign | (size - (112 << 23) + 0xFFF + (size >> 13 & 1)) >> 13;
}

FUNCTION uint32_t by_formula(const GLOBAL struct Sink* sink, uint32_t value, int channel) {
  const float pixel = number_of(value, sink->from_bytes);
  const float scaled = sink->divide ? pixel / sink->factor : pixel * sink->factor;
  const float result = (scaled - sink->mean[channel]) / sink->deviation[channel];
  return sink->to_bytes == 4 ? bits_of_float(result) : half_of(result, sink->to_bfloat);
}

FUNCTION void store_quad_as(int value_bytes, int64_t plane_bytes, GLOBAL uint8_t* out,
                            struct Work work, struct Place place, const uint32_t* values,
                            int pixels) {
  if (CHANNELS == 1 || plane_bytes == 0) {
    store_values(out, out_offset(work, place, 4 * CHANNELS * value_bytes), values, 1, 4 * CHANNELS,
                 value_bytes, pixels * CHANNELS);
  } else {
#pragma unroll
    for (int c = 0; c < CHANNELS; ++c) {
      store_values(out, out_offset(work, place, 4 * value_bytes) + c * plane_bytes, values + c,
                   CHANNELS, 4, value_bytes, pixels);
    }
  }
}

/// Converts `values`, which are interleaved, and stores the first `pixels` of them.
FUNCTION void sink_quad(const GLOBAL struct Sink* sink, const LOCAL uint32_t* table,
                        GLOBAL uint8_t* out, struct Work work, struct Place place, uint32_t* values,
                        int pixels) {
  if (SINK_TABLE && sink->conversion == kStoreFromTable) {
#pragma unroll
    for (int i = 0; i < 4 * CHANNELS; ++i) values[i] = table[256 * (i % CHANNELS) + values[i]];
  }
  if (SINK_FORMULA && sink->conversion == kStoreByFormula) {
#pragma unroll
    for (int i = 0; i < 4 * CHANNELS; ++i) {
      values[i] = by_formula(sink, values[i], sink->first_channel + i % CHANNELS);
    }
  }
  if (sink->to_bytes == 4) {
    store_quad_as(4, sink->plane_bytes, out, work, place, values, pixels);
  } else if (sink->to_bytes == 2) {
    store_quad_as(2, sink->plane_bytes, out, work, place, values, pixels);
  } else if (SINK_TABLE) {
    store_quad_as(1, sink->plane_bytes, out, work, place, values, pixels);
  }
}
