// The tables by which a lane decodes one or two symbols of a sequential scan without a branch.
#pragma once

#include <cstdint>
#include <span>

#include "codecs/jpeg/huffman.h"

namespace pixlane::detail::jpeg {

/// On a Zen 3, 10 bits took 6% longer on ImageNet's files, and 12 were no quicker.
inline constexpr int kStepIndexBits = 11;
inline constexpr int64_t kTableSteps = 1 << kStepIndexBits;
/// Three steps fit the 56 bits that one load gives.
inline constexpr int kLongestStep = 18;
/// The first of two symbols moves on by no more than this many coefficients.
inline constexpr int kFarthestFirst = 8;

/// A DC value is stored as its difference plus one of these *tags*. No AC value looks like that, so
/// a run of zeros that overshoots its block shows in the next block's first value.
inline constexpr int kDcTag = 0x4800;
inline constexpr int kRestartTag = 0x5800;  ///< The first DC value after a restart marker.
inline constexpr int kEndTag = 0x6800;      ///< The scan ends here, as it should.
constexpr int tag_of(int16_t stored) { return (stored & 0xF000) | 0x800; }

/// What a lane does, whose last value is at `at`:
///
///     values[at + first_advance] = first_value;
///     values[at + advance] = the next `bits` bits + bias;
///     at = (at + advance) | block_end;
struct Step {
  uint8_t bits = 0;  ///< Of codes and values together. 0 means that the table cannot tell.
  uint8_t advance = 0;
  uint8_t block_end = 0;  ///< 63 if the step ends its block, and otherwise 0.
  uint8_t first_advance = 0;
  /// It takes away all but the last value's bits, and gives that value its sign.
  uint16_t bias = 0;
  int16_t first_value = 0;
};

/// The step for one symbol. It has no bits if the value is too large for an 8-bit picture.
inline Step step_for(bool is_dc, int code, Codeword codeword, bool starts_with_one) {
  const int size = codeword.symbol & 15;
  if (size > (is_dc ? kLargestDcSize : kLargestAcSize)) return {};
  const bool ends_block = !is_dc && size == 0 && codeword.symbol != kSixteenZeros;
  const int bias = value_bias(size, starts_with_one) - (code << size) + (is_dc ? kDcTag : 0);
  // A lone symbol's first value is a zero, in a place that nothing has written yet.
  return {.bits = static_cast<uint8_t>(codeword.length + size),
          .advance = static_cast<uint8_t>(ends_block ? 1 : 1 + (codeword.symbol >> 4)),
          .block_end = static_cast<uint8_t>(ends_block ? kBlockValues - 1 : 0),
          .first_advance = 1,
          .bias = static_cast<uint16_t>(bias)};
}

/// A part of a scan has a table for each of these, in this order.
enum StepTable : uint8_t {
  kDcPairs,    ///< A DC value, and the AC symbol after it.
  kAcSingles,  ///< One AC symbol, where a first of two might end the block.
  kAcPairs,    ///< Two AC symbols.
  kPartTables,
};

/// Fills a part's tables, each of which is indexed by the next `kStepIndexBits` bits. Unless it
/// `has_pairs`, DC values come alone and `kAcPairs` is not filled.
void fill_step_tables(const HuffmanCode& dc, const HuffmanCode& ac, bool has_pairs,
                      std::span<Step, kPartTables * kTableSteps> tables);

}  // namespace pixlane::detail::jpeg
