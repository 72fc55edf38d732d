// What defines a local binary pattern. It is plain C that both the host and the kernels compile:
// the reference applies it to every sample, and the others to those that an estimate cannot settle.
#pragma once

#include "core/dialect_rules.h"
#include "stages/lbp/lbp_job.h"

#ifndef DEVICE_CODE
namespace pixlane::detail {
#endif
// NOLINTBEGIN(modernize-avoid-c-arrays, modernize-loop-convert, modernize-use-auto)
// NOLINTBEGIN(modernize-avoid-c-style-cast, readability-use-std-min-max)
#if !defined(DEVICE_CODE) || defined(HAS_DOUBLES)

/// Its corners are in reading order from (`top`, `left`). They coincide where an offset is whole,
/// which makes `down` or `right` 0 instead of 1.
struct LbpSample {
  double offset_y;
  double offset_x;
  double weights[4];  ///< Whole numbers, which add up to the square of `kLbpParts`.
  float shares[4];    ///< The same, adding up to about 1.
  int32_t top;
  int32_t left;
  int32_t down;
  int32_t right;
};

struct Corners {
  float values[4];
};

/// An estimate of sample less centre in floats has the right sign if it is larger than this share
/// of the sum of the corners' distances from the centre, and this floor, which covers underflow.
/// Its own error is under 2^-21 of that sum, and scikit-image's is under 2^-22 on the longest side.
#define LBP_DOUBTFUL_SHARE (1.0F / 524288)
#define LBP_DOUBTFUL_FLOOR 1e-30F

/// How far the sample is above `pivot`, in units of the weights. For integers it is exact.
RULE double margin_over(const TABLE struct LbpSample* sample, struct Corners at, double pivot) {
  return (sample->weights[0] * (at.values[0] - pivot) +
          sample->weights[1] * (at.values[1] - pivot)) +
         (sample->weights[2] * (at.values[2] - pivot) +
          sample->weights[3] * (at.values[3] - pivot));
}

/// The sample's value as scikit-image finds it. Rounding makes that depend on where the pixel is.
RULE double skimage_value(const TABLE struct LbpSample* sample, struct Corners at, int row,
                          int column) {
  const double v = (row + sample->offset_y) - (row + sample->top);
  const double u = (column + sample->offset_x) - (column + sample->left);
  return (1 - v) * ((1 - u) * at.values[0] + u * at.values[1]) +
         v * ((1 - u) * at.values[2] + u * at.values[3]);
}

/// Whether the sample is at least `centre`, with no rounding at all. False if any is not finite.
RULE bool is_exactly_at_least(const TABLE struct LbpSample* sample, struct Corners at,
                              float centre) {
  // Each term is a whole number under 2^58, times a power of two.
  int64_t terms[5];
  int exponents[5];
  for (int i = 0; i < 5; ++i) {
    const uint32_t bits = bits_of_float(i < 4 ? at.values[i & 3] : centre);
    const int field = (int)(bits >> 23 & 255);
    if (field == 255) return false;
    const int64_t weight =
        i < 4 ? (int64_t)sample->weights[i & 3] : -(int64_t)kLbpParts * kLbpParts;
    terms[i] =
        (bits >> 31 != 0 ? -weight : weight) * ((bits & 0x7FFFFF) | (field > 0 ? 0x800000 : 0));
    exponents[i] = field > 0 ? field : 1;
  }
  // From the least power up. Rounding the sum so far down changes no sign, as the rest is whole.
  int64_t sum = 0;
  for (int exponent = 0; exponent < 255;) {
    int next = 255;
    for (int i = 0; i < 5; ++i) {
      if (exponents[i] == exponent) sum += terms[i];
      if (exponents[i] > exponent && exponents[i] < next) next = exponents[i];
    }
    sum >>= next - exponent < 63 ? next - exponent : 63;
    exponent = next;
  }
  return sum >= 0;
}

/// The sample's bit, for the pixel at (`row`, `column`) of the whole image. If every corner equals
/// the centre it is set, except perhaps in scikit-image's row 0 and column 0: elsewhere 1 - u and
/// 1 - v are exact, and the products' errors cancel or round away.
RULE bool is_set(const TABLE struct LbpSample* sample, struct Corners at, float centre, int row,
                 int column, int comparison) {
  if (comparison == kAsSkimage) return skimage_value(sample, at, row, column) - centre >= 0;
  if (comparison == kExactIntegers) return margin_over(sample, at, centre) >= 0;
  return is_exactly_at_least(sample, at, centre);
}

/// From the sums of the samples' values and of their squares. For scikit-image those are
/// `skimage_value`; otherwise they are margins over the very first corner, less the first margin.
/// The caller makes scikit-image's 0 a NaN.
RULE double variance_of(double sum, double squares, int points, int comparison) {
  const double variance = (squares - sum * sum / points) / points;
  if (comparison == kAsSkimage) return variance;
  return variance < 0 ? 0 : variance / 1e20;
}

RULE float normalised(int64_t count, int64_t pixels, int norm) {
  if (norm == kJobCounts || count == 0) return (float)count;
  const double share = (double)count / (double)pixels;
  return (float)(norm == kJobHellinger ? sqrt(share) : share);
}
#endif

RULE uint32_t code_of(uint32_t pattern, int points, int method) {
  if (method == kJobDefault) return pattern;
  const uint32_t all = 0xFFFFFFFFU >> (32 - points);
  if (method == kJobRor) {
    uint32_t least = pattern;
    for (int i = 1; i < points; ++i) {
      const uint32_t turned = (pattern << i | pattern >> (points - i)) & all;
      if (turned < least) least = turned;
    }
    return least;
  }
  // The ones that follow a zero. A uniform pattern has at most one.
  const uint32_t starts = pattern & ~(pattern << 1 | pattern >> (points - 1));
  const bool is_uniform = count_ones(starts) <= 1;
  const int ones = count_ones(pattern);
  if (method == kJobUniform) return is_uniform ? ones : points + 1;
  if (!is_uniform) return points * (points - 1) + 2;
  if (starts == 0) return ones == 0 ? 0 : points * (points - 1) + 1;
  return 1 + (ones - 1) * points + (starts == 1 ? 0 : points - count_ones(starts - 1));
}

RULE int cell_start(int cell, int length, int cells) {
  return (int)((int64_t)cell * length / cells);
}

/// Cells are counted in reading order.
RULE int64_t pixels_in_cell(struct LbpGrid grid, int cell) {
  const int y = cell / grid.cells_across;
  const int x = cell % grid.cells_across;
  return (int64_t)(cell_start(y + 1, grid.height, grid.cells_down) -
                   cell_start(y, grid.height, grid.cells_down)) *
         (cell_start(x + 1, grid.width, grid.cells_across) -
          cell_start(x, grid.width, grid.cells_across));
}

// NOLINTEND(modernize-avoid-c-style-cast, readability-use-std-min-max)
// NOLINTEND(modernize-avoid-c-arrays, modernize-loop-convert, modernize-use-auto)
#ifndef DEVICE_CODE
}  // namespace pixlane::detail
#endif
