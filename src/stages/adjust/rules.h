// The colour adjustments of uint16 and float32, as plain C that both the host and the kernels
// compile. Every operation here rounds alike on every processor.
#pragma once

#include "core/dialect_rules.h"
#include "stages/adjust/adjust_job.h"

#ifndef DEVICE_CODE
namespace pixlane::detail {
#endif
// NOLINTBEGIN(modernize-avoid-c-arrays, modernize-loop-convert, modernize-use-auto)
// NOLINTBEGIN(modernize-avoid-c-style-cast, readability-use-std-min-max)

RULE float lesser(float a, float b) { return a < b ? a : b; }
RULE float greater(float a, float b) { return a > b ? a : b; }
RULE float magnitude_of(float a) { return float_of_bits(bits_of_float(a) & 0x7FFFFFFF); }
/// NaN becomes 0.
RULE float within_white(float value, float white) { return value > 0 ? lesser(value, white) : 0; }
RULE float gray_of_colour(const float* rgb) {
  return 0.299F * rgb[0] + 0.587F * rgb[1] + 0.114F * rgb[2];
}

RULE void turn_hue(float* rgb, float amount) {
  const float high = greater(greater(rgb[0], rgb[1]), rgb[2]);
  const float range = high - lesser(lesser(rgb[0], rgb[1]), rgb[2]);
  float lean = rgb[1] == high ? rgb[2] - rgb[0] : rgb[0] - rgb[1];
  float start = rgb[1] == high ? 2 : 4;
  if (rgb[0] == high) {
    lean = rgb[1] - rgb[2];
    start = 0;
  }
  const float sixths = lean / (range > 0 ? range : 1) + start + 6 * amount;
  for (int c = 0; c < 3; ++c) {
    // A channel is at its highest within one sixth of its own hue, and its lowest beyond two.
    const float away = magnitude_of(sixths - (float)(2 * c));
    rgb[c] = high - range * within_white(lesser(away, magnitude_of(away - 6)) - 1, 1);
  }
}

RULE float series_at(const float* terms, int count, float x) {
  float sum = terms[0];
  for (int i = 1; i < count; ++i) sum = sum * x + terms[i];
  return sum;
}

/// Returns x^gamma, for an x that is finite and not negative.
RULE float power_of(float x, float gamma) {
  if (bits_of_float(x) < 1 << 23) return gamma == 0 ? 1 : 0;
  const float log_terms[5] = LOG2_SERIES;
  const float exp_terms[8] = EXP2_SERIES;
  // The mantissa is from 0.75 to 1.5.
  const int exponent = ((int)bits_of_float(x) - 0x3F400000) >> 23;
  const float mantissa = float_of_bits(bits_of_float(x) - ((uint32_t)exponent << 23));
  const float t = (mantissa - 1) / (mantissa + 1);
  const float log2_x = (float)exponent + t * series_at(log_terms, 5, t * t);
  const float wanted = lesser(greater(gamma * log2_x, -125), 125);
  const int whole = (int)round_even(wanted);
  return float_of_bits(bits_of_float(series_at(exp_terms, 8, wanted - (float)whole)) +
                       ((uint32_t)whole << 23));
}

/// Applies one adjustment to a colour from 0 to `white`. `pivot` is the mean gray for contrast, and
/// otherwise 0.
RULE void adjust_bounded(float* rgb, int kind, float amount, float pivot, float white) {
  if (kind == kJobHue) turn_hue(rgb, amount);
  if (kind == kJobSaturation) pivot = gray_of_colour(rgb);
  for (int c = 0; c < 3; ++c) {
    if (kind == kJobGamma) rgb[c] = power_of(rgb[c] / white, amount) * white;
    if (kind < kJobHue) rgb[c] = pivot + amount * (rgb[c] - pivot);
    rgb[c] = within_white(rgb[c], white);
    if (white > 1) rgb[c] = (float)round_even(rgb[c]);
  }
}

/// Whether a value shows that a float image is unbounded, which means that it is not a picture from
/// 0 to 1. NaN does, since clamping would turn missing data into black.
RULE bool is_out_of_bounds(float value) {
  const bool is_within = value >= LOWEST_IN_A_PICTURE && value <= HIGHEST_IN_A_PICTURE;
  return !is_within;
}

/// Whether a pixel of an unbounded image has data. NaN, infinities and markers such as -3.4e38
/// stand for none. Such a pixel is kept as it is, and is left out of the mean.
RULE bool has_data(const float* rgb) {
  return magnitude_of(rgb[0]) < LEAST_MISSING && magnitude_of(rgb[1]) < LEAST_MISSING &&
         magnitude_of(rgb[2]) < LEAST_MISSING;
}

/// Applies one adjustment to a colour of an unbounded image. A factor of 1 changes nothing, and
/// gamma keeps the sign.
RULE void adjust_unbounded(float* rgb, int kind, float amount, float pivot) {
  if (kind == kJobHue && amount != 0) turn_hue(rgb, amount);
  if (kind == kJobSaturation) pivot = gray_of_colour(rgb);
  for (int c = 0; c < 3; ++c) {
    if (kind == kJobGamma && amount != 1) {
      rgb[c] = (rgb[c] < 0 ? -1.0F : 1.0F) * power_of(magnitude_of(rgb[c]), amount);
    }
    if (kind < kJobHue && amount != 1) rgb[c] = pivot + amount * (rgb[c] - pivot);
    rgb[c] = lesser(greater(rgb[c], -MOST_UNBOUNDED), MOST_UNBOUNDED);
  }
}

/// Adds a pixel's gray to `kRangeSums` sums. The gray is split into three whole digits of 28 bits,
/// so that the order of adding cannot matter.
RULE void add_to_unbounded_mean(const float* rgb, int colours, int64_t* sums) {
  if (!has_data(rgb)) return;
  ++sums[kPixelsWithData];
  float rest = (colours == 1 ? rgb[0] : gray_of_colour(rgb)) * 0x1p-28F;
  for (int i = kFirstDigit; i < kRangeSums; ++i) {
    const int digit = (int)rest;
    sums[i] += digit;
    rest = (rest - (float)digit) * 0x1p28F;
  }
}

RULE float unbounded_mean(const int64_t* sums) {
  if (sums[kPixelsWithData] == 0) return 0;
  const float total = (float)sums[kFirstDigit] * 0x1p28F + (float)sums[kFirstDigit + 1] +
                      (float)sums[kFirstDigit + 2] * 0x1p-28F;
  return total / (float)sums[kPixelsWithData];
}

// NOLINTEND(modernize-avoid-c-style-cast, readability-use-std-min-max)
// NOLINTEND(modernize-avoid-c-arrays, modernize-loop-convert, modernize-use-auto)
#ifndef DEVICE_CODE
}  // namespace pixlane::detail
#endif
