// How thresholds are found and applied. It is plain C that both the host and the kernels compile.
#pragma once

#include "stages/enhance/rules.h"
#include "stages/threshold/threshold_job.h"

#ifdef DEVICE_CODE
typedef uint32_t LevelCount;
#else
namespace pixlane::detail {
using LevelCount = int64_t;
#endif
// NOLINTBEGIN(modernize-avoid-c-style-cast, modernize-use-*)

/// An integer in the same order as a float, with both zeros alike. Some devices cannot compare
/// denormal floats.
RULE int32_t order_of_float(uint32_t bits) {
  const int32_t magnitude = (int32_t)(bits & 0x7FFFFFFF);
  return bits >> 31 != 0 ? -magnitude : magnitude;
}

/// For a float, `value` and `level` are its bits. A NaN is above nothing.
RULE bool is_above(uint32_t value, int32_t level, int value_bytes) {
  if (value_bytes < 4) return (int32_t)value > level;
  const int32_t order = order_of_float(value);
  return order > order_of_float((uint32_t)level) && order <= 0x7F800000;
}

/// The number of pixels and the sum of their values. The squares are left out.
RULE struct Moments totals_of(const TABLE LevelCount* counts, int levels) {
  struct Moments totals = {0, 0, 0, 0};
  for (int level = 0; level < levels; ++level) {
    totals.pixels += counts[level];
    totals.sum += (uint64_t)counts[level] * level;
  }
  return totals;
}

/// A whole number is above the mean just when it is above this.
RULE int32_t mean_level(const TABLE LevelCount* counts, int levels) {
  const struct Moments totals = totals_of(counts, levels);
  return (int32_t)(totals.sum / (totals.pixels > 0 ? totals.pixels : 1));
}

#if !defined(DEVICE_CODE) || defined(HAS_DOUBLES)
/// The first level that gives the greatest variance between the pixels up to it and the others.
/// Rounding decides between equally good levels, so the operations are in OpenCV's order, and a
/// class with less than a 2^23rd of the pixels counts as empty, as it does there.
RULE int32_t otsu_level(const TABLE LevelCount* counts, int levels) {
  const double least_share = 1.0 / (1 << 23);
  const struct Moments totals = totals_of(counts, levels);
  const double per_pixel = 1.0 / (double)totals.pixels;
  const double mean = (double)totals.sum * per_pixel;
  double dark_share = 0;
  double dark_mean = 0;
  double greatest = 0;
  int32_t best = 0;
  for (int level = 0; level < levels; ++level) {
    const double share = (double)counts[level] * per_pixel;
    const double dark_sum = dark_mean * dark_share + level * share;
    dark_share += share;
    const double light_share = 1 - dark_share;
    if (light_share < least_share) break;
    if (dark_share < least_share) continue;
    dark_mean = dark_sum / dark_share;
    const double gap = dark_mean - (mean - dark_share * dark_mean) / light_share;
    const double variance = dark_share * light_share * gap * gap;
    if (variance > greatest) {
      greatest = variance;
      best = level;
    }
  }
  return best;
}
#endif

/// Sauvola's threshold is m (1 + k (s / R - 1)) for a window's mean m and deviation s, where k is
/// 0.2 and R is half of white. So a value v is above it if 5 v - 4 m > 2 m s / white. This squares
/// both sides and clears the fractions, which leaves integers of up to 152 bits.
RULE bool is_exactly_above_sauvola(uint32_t value, uint64_t sum, uint64_t squares,
                                   struct WindowRule rule) {
  const uint64_t fivefold = (uint64_t)5 * rule.area * value;
  if (fivefold <= 4 * sum) return false;
  const uint64_t excess = fivefold - 4 * sum;
  const uint64_t scale = (uint64_t)rule.area * rule.white;
  const struct BigInt spread =
      minus(times(big_of(0, squares), rule.area), times(big_of(0, sum), sum));
  return is_below(times(times(spread, sum), 4 * sum),
                  times(times(times(big_of(0, excess), excess), scale), scale));
}

/// The same comparison in floats is off by fewer than 32 roundings of its largest terms.
#define SAUVOLA_DOUBT (1.0F / (1 << 19))

/// Floats decide all but the near ties.
RULE bool is_above_window(uint32_t value, uint64_t sum, uint64_t squares, struct WindowRule rule) {
  if (rule.is_sauvola == 0) return (uint64_t)rule.area * value > sum;
  const float mean = (float)(int64_t)sum * rule.per_pixel;
  const float mean_square = (float)(int64_t)squares * rule.per_pixel;
  const float excess = 5 * (float)value - 4 * mean;
  const float size = 5 * (float)value + 4 * mean;
  const float weight = rule.range_scale * (mean * mean);
  const float lead =
      excess * (excess < 0 ? -excess : excess) - weight * (mean_square - mean * mean);
  const float doubt = SAUVOLA_DOUBT * (size * size + weight * mean_square);
  if (lead >= doubt || -lead >= doubt) return lead > 0;
  return is_exactly_above_sauvola(value, sum, squares, rule);
}

// NOLINTEND(modernize-avoid-c-style-cast, modernize-use-*)
#ifndef DEVICE_CODE
}  // namespace pixlane::detail
#endif
