// The arithmetic from symbols to pixels, as libjpeg-turbo has it. It is plain C that both the
// CPU's reference and the device kernels compile. idct.h and colour.h explain the methods.
#pragma once

#include "core/dialect_rules.h"

#ifndef DEVICE_CODE
namespace pixlane::detail::jpeg {
#endif
// NOLINTBEGIN(modernize-avoid-c-arrays, modernize-avoid-c-style-cast, modernize-use-*,
// performance-enum-size)

enum {
  /// The most bits that a value of an 8-bit picture has.
  kLargestDcSize = 11,
  kLargestAcSize = 10,
  /// An AC symbol has a run of zeros in its high four bits, and in its low four the size of the
  /// value that follows them. Every symbol with a size of 0 ends the block, except this one.
  kSixteenZeros = 0xF0,
  kColumnShift = 11,
  kRowShift = 18,
  /// No 8-bit picture gives either pass of the transform a value so large.
  kTooLarge = 1 << 14,
};

/// A coefficient's place in zigzag order. The order's second half mirrors its first.
CONSTANT_RULE int zigzag_place(int row, int column) {
  const bool is_late = row + column > 7;
  const int y = is_late ? 7 - row : row;
  const int x = is_late ? 7 - column : column;
  const int place = (y + x) * (y + x + 1) / 2 + ((y + x) % 2 == 1 ? y : x);
  return is_late ? 63 - place : place;
}

/// What frequency `k` adds to sample `n`, for `n` up to 3. Sample 7 - n has the same weights, with
/// the odd frequencies negated.
CONSTANT_RULE int basis_of(int n, int k) {
  const int basis[4][8] = {
      {8192, 11363, 10703, 9633, 8192, 6437, 4433, 2260},
      {8192, 9633, 4433, -2259, -8192, -11362, -10704, -6436},
      {8192, 6437, -4433, -11362, -8192, 2261, 10704, 9633},
      {8192, 2260, -10703, -6436, 8192, 9633, -4433, -11363},
  };
  return basis[n][k];
}

/// Turns eight frequencies, which lie `step` apart, into samples. If one is too large, it returns
/// false and the samples mean nothing. Otherwise the sums stay within 2^14 times the 61,214 that a
/// row of the basis adds up to.
RULE bool transform_line(int* values, int step, int shift) {
  uint32_t frequencies[8];
  bool fits = true;
  UNROLLED
  for (int k = 0, at = 0; k < 8; ++k, at += step) {
    frequencies[k] = (uint32_t)values[at];
    fits = fits && frequencies[k] + (kTooLarge - 1) < 2 * kTooLarge - 1;
  }
  UNROLLED
  for (int n = 0, near = 0, far = 7 * step; n < 4; ++n, near += step, far -= step) {
    uint32_t even = 1U << (shift - 1);
    uint32_t odd = 0;
    UNROLLED
    for (int k = 0; k < 8; k += 2) {
      even += (uint32_t)basis_of(n, k) * frequencies[k];
      odd += (uint32_t)basis_of(n, k + 1) * frequencies[k + 1];
    }
    values[near] = (int)(even + odd) >> shift;
    values[far] = (int)(even - odd) >> shift;
  }
  return fits;
}

/// Turns a block's 64 dequantised coefficients, by rows, into samples from 0 to 255. It returns
/// false as `transform_line` does.
RULE bool transform_block(int* values) {
  bool fits = true;
  UNROLLED
  for (int x = 0; x < 8; ++x) fits = transform_line(values + x, 8, kColumnShift) && fits;
  UNROLLED
  for (int row = 0; row < 64; row += 8) fits = transform_line(values + row, 1, kRowShift) && fits;
  UNROLLED
  for (int i = 0; i < 64; ++i) values[i] = clamped(values[i] + 128, 0, 255);
  return fits;
}

/// What is added to a blend of chroma, in sixteenths, before it is rounded down. It alternates, so
/// that the picture keeps its mean. `is_lower` is for the second of two rows that share chroma.
RULE int chroma_rounding(bool halves_columns, bool halves_rows, bool is_odd_column, bool is_lower) {
  if (!halves_columns) return is_lower ? 8 : 4;
  if (!halves_rows) return is_odd_column ? 8 : 4;
  return is_odd_column ? 7 : 8;
}

/// Weighs the nearest sample and the next nearest three to one, and does not divide.
RULE int blend_of(int nearest, int next) { return 3 * nearest + next; }

/// Red is the lowest byte. The weights are JFIF's, with 16 fraction bits.
RULE uint32_t rgb_of_ycbcr(int luma, int cb, int cr) {
  const int blue = cb - 128;
  const int red = cr - 128;
  const int rounding = 1 << 15;
  return (uint32_t)(clamped(luma + ((91881 * red + rounding) >> 16), 0, 255) |
                    clamped(luma + ((rounding - 22554 * blue - 46802 * red) >> 16), 0, 255) << 8 |
                    clamped(luma + ((116130 * blue + rounding) >> 16), 0, 255) << 16);
}

// NOLINTEND(modernize-avoid-c-arrays, modernize-avoid-c-style-cast, modernize-use-*,
// performance-enum-size)
#ifndef DEVICE_CODE
}  // namespace pixlane::detail::jpeg
#endif
