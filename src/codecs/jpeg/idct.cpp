#include "codecs/jpeg/idct.h"

#include <algorithm>
#include <cstdlib>

namespace pixlane::detail::jpeg {
namespace {

using Line = std::array<int, kBlockSide>;

/// Sums stay within 2^14 times the 61,214 that a row of the basis adds up to.
Line transform(const Line& frequencies, int shift) {
  if (std::ranges::any_of(frequencies, [](int value) { return std::abs(value) >= 1 << 14; })) {
    throw Irregular();
  }
  Line samples{};
  for (int n = 0; n < kBlockSide / 2; ++n) {
    int even = 1 << (shift - 1);
    int odd = 0;
    for (int k = 0; k < kBlockSide; k += 2) {
      even += kBasis[n][k] * frequencies[k];
      odd += kBasis[n][k + 1] * frequencies[k + 1];
    }
    samples[n] = (even + odd) >> shift;
    samples[kBlockSide - 1 - n] = (even - odd) >> shift;
  }
  return samples;
}

void transform_block(const int16_t* block, const QuantisationTable& table, uint8_t* samples,
                     int64_t pitch) {
  std::array<Line, kBlockSide> rows{};
  for (int x = 0; x < kBlockSide; ++x) {
    Line column{};
    for (int y = 0; y < kBlockSide; ++y) column[y] = block[kZigzag[y][x]] * table[kZigzag[y][x]];
    column = transform(column, kColumnShift);
    for (int y = 0; y < kBlockSide; ++y) rows[y][x] = column[y];
  }
  for (int y = 0; y < kBlockSide; ++y) {
    std::ranges::transform(transform(rows[y], kRowShift), samples + y * pitch,
                           [](int value) { return saturate<uint8_t>(value + 128); });
  }
}

}  // namespace

Dequantiser::Dequantiser(const QuantisationTable& from) : table(&from) {
#pragma GCC unroll 8
  for (int column = 0; column < kBlockSide; ++column) {
#pragma GCC unroll 4
    for (int pair = 0; pair < std::ssize(kPairs); ++pair) {
      for (int i = 0; i < 2; ++i) {
        const int place = kZigzag[kPairs[pair][i]][column];
        const int shift = (i == 1) == is_swapped(column, pair) ? 0 : 16;
        weights[column][pair] |= (place == 0 ? 0 : from[place]) << shift;
        // Where this wraps, the kernel takes no coefficient but 0.
        factors[column][pair] |= (16 * from[place] & 0xFFFF) << shift;
      }
    }
  }
}

void inverse_dct_reference(const Quad& quad, const QuantisationTable& table, int64_t pitch) {
  for (int64_t i = 0; i < kQuad; ++i) {
    transform_block(quad.blocks[i], table, quad.samples + i * kBlockSide, pitch);
  }
}

}  // namespace pixlane::detail::jpeg
