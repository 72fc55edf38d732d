// Adjusts the colour of uint16 and float32, with the reference's operations in the reference's
// order; see `AdjustStage`. An item is a pixel, and gray is taken as three equal channels.
#include "stages/adjust/survey.cl"

FUNCTION float lesser(float a, float b) { return a < b ? a : b; }
FUNCTION float greater(float a, float b) { return a > b ? a : b; }
FUNCTION float size_of(float a) { return float_of_bits(bits_of_float(a) & 0x7FFFFFFF); }
FUNCTION float limited(float value, float white) { return value > 0 ? lesser(value, white) : 0; }
FUNCTION float gray_of(const float* rgb) {
  return 0.299F * rgb[0] + 0.587F * rgb[1] + 0.114F * rgb[2];
}

FUNCTION void turn(float* rgb, float amount) {
  const float high = greater(greater(rgb[0], rgb[1]), rgb[2]);
  const float range = high - lesser(lesser(rgb[0], rgb[1]), rgb[2]);
  float lean = rgb[1] == high ? rgb[2] - rgb[0] : rgb[0] - rgb[1];
  float start = rgb[1] == high ? 2 : 4;
  if (rgb[0] == high) {
    lean = rgb[1] - rgb[2];
    start = 0;
  }
  const float sixths = lean / (range > 0 ? range : 1) + start + 6 * amount;
#pragma unroll
  for (int c = 0; c < 3; ++c) {
    const float away = size_of(sixths - (float)(2 * c));
    rgb[c] = high - range * limited(lesser(away, size_of(away - 6)) - 1, 1);
  }
}

FUNCTION float series(const float* terms, int count, float x) {
  float sum = terms[0];
#pragma unroll
  for (int i = 1; i < count; ++i) sum = sum * x + terms[i];
  return sum;
}

FUNCTION float power(float x, float gamma) {
  if (bits_of_float(x) < 1 << 23) return gamma == 0 ? 1 : 0;
  const float log_terms[5] = LOG2_SERIES;
  const float exp_terms[8] = EXP2_SERIES;
  // The mantissa is from 0.75 to 1.5.
  const int exponent = ((int)bits_of_float(x) - 0x3F400000) >> 23;
  const float mantissa = float_of_bits(bits_of_float(x) - ((uint32_t)exponent << 23));
  const float t = (mantissa - 1) / (mantissa + 1);
  const float wanted = greater(gamma * ((float)exponent + t * series(log_terms, 5, t * t)), -125);
  const int whole = round_even(wanted);
  return float_of_bits(bits_of_float(series(exp_terms, 8, wanted - (float)whole)) +
                       ((uint32_t)whole << 23));
}

FUNCTION void adjust(float* rgb, int kind, float amount, float pivot, float white) {
  if (kind == kJobHue) turn(rgb, amount);
  if (kind == kJobSaturation) pivot = gray_of(rgb);
#pragma unroll
  for (int c = 0; c < 3; ++c) {
    if (kind == kJobGamma) rgb[c] = power(rgb[c] / white, amount) * white;
    if (kind < kJobHue) rgb[c] = pivot + amount * (rgb[c] - pivot);
    rgb[c] = limited(rgb[c], white);
    if (white > 1) rgb[c] = (float)round_even(rgb[c]);
  }
}

KERNEL adjust_values(LAUNCH_PARAMETERS) {
  FIND_TILE(AdjustJob);
#if SURVEY
  LOCAL_ARRAY int64_t slots[SUM_SLOTS];
  uint32_t sum = 0;  // Of 16 levels at most, each of 25 bits.
#endif
  const int size = job->value_bytes;
  const int colours = job->channels < 3 ? 1 : 3;
#pragma unroll 1
  for (int item = thread_index(); item < kTileItems; item += GROUP_SIZE) {
    const struct Place place = item_of(work, tile, item);
    if (place.y >= work.height || place.x >= work.width) continue;
    const GLOBAL uint8_t* from = in + in_offset(work, place, job->channels * size);
    if (!SURVEY && job->channels > colours) {
      store_value(out + (out_offset(work, place, job->channels * size) + colours * size),
                  load_value(from + colours * size, size), size);
    }
    float rgb[3];
#pragma unroll
    for (int c = 0; c < 3; ++c) {
      rgb[c] = limited(number_of(load_value(from + (c < colours ? c * size : 0), size), size),
                       job->white);
    }
#pragma unroll 1
    for (int step = 0; step < kMostAdjustments; ++step) {
      if (step >= job->count) continue;  // As the bound, this aborts PoCL 6.0 with LLVM 18.
      const int kind = job->kinds[step];
      adjust(rgb, kind, job->amounts[step], pivot_of(kind, side, work), job->white);
    }
#if SURVEY
    sum += round_even((colours == 1 ? rgb[0] : gray_of(rgb)) * job->levels_per_unit);
#else
    GLOBAL uint8_t* to = out + out_offset(work, place, job->channels * size);
#pragma unroll
    for (int c = 0; c < 3; ++c) {
      if (c < colours) store_value(to + c * size, value_of(rgb[c], size), size);
    }
#endif
  }
#if SURVEY
  store_tile_sum(slots, sum, out, work);
#endif
}
