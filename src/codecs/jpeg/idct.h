// The inverse DCT, with the bytes of libjpeg-turbo's accurate integer method.
//
// That method is a product with a matrix of 13-bit integers: down the columns, rounded to two
// fraction bits, and then along the rows. Any order of summing gives its bytes. Its vector forms
// add pairs of values in 16 bits, and so disagree about blocks that no 8-bit picture could have
// given.
#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "codecs/jpeg/coefficients.h"
#include "codecs/jpeg/rules.h"

namespace pixlane::detail::jpeg {

/// Blocks that are side by side, and where their samples go.
struct Quad {
  std::array<const int16_t*, kQuad> blocks;
  uint8_t* samples;
};

/// A quantisation table, in the order in which the kernel takes its values.
struct Dequantiser {
  explicit Dequantiser(const QuantisationTable& from);

  /// The frequencies of a column or a row that the kernel multiplies as one pair.
  static constexpr std::array<std::array<int, 2>, 4> kPairs{{{0, 4}, {2, 6}, {1, 3}, {5, 7}}};
  /// Whether the kernel has a column's pair the other way round, which saves it a shift.
  static constexpr bool is_swapped(int column, int pair) {
    return zigzag_place(kPairs[pair][0], column) % 2 > zigzag_place(kPairs[pair][1], column) % 2;
  }

  const QuantisationTable* table;
  /// For each column and pair, two int16: the table's values, but 0 for DC.
  std::array<std::array<int32_t, 4>, kBlockSide> weights{};
  /// Likewise 16 times the table's values.
  std::array<std::array<int32_t, 4>, kBlockSide> factors{};
};

/// The reference. Throws `Irregular` if a value would not fit 15 bits.
void inverse_dct_reference(const Quad& quad, const QuantisationTable& table, int64_t pitch);

/// The CPU kernel, with the same result. It writes 8 rows of 32 samples for each quad.
void inverse_dct(std::span<const Quad> quads, const Dequantiser& dequantiser, int64_t pitch);

}  // namespace pixlane::detail::jpeg
