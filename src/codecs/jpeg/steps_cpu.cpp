// The CPU kernel that fills the tables of steps, which would otherwise take as long as all the rest
// of a thumbnail. A step is a 64-bit lane, and its fields are added as 16-bit ones.
#include <array>
#include <bit>

#include "codecs/jpeg/steps.h"
#include "core/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "codecs/jpeg/steps_cpu.cpp"
#include <hwy/foreach_target.h>

#include "core/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pixlane::detail::jpeg::HWY_NAMESPACE {
namespace {

using namespace detail::HWY_NAMESPACE;
using Steps = Vector<uint64_t>;

constexpr int64_t kVectorSteps = kVectorBytes / sizeof(Step);
/// A first symbol must leave so many bits of the index, so that its pairs fill whole vectors.
constexpr int kLeastLeft = 2;

HWY_INLINE Steps each(const Step& step) { return splat(std::bit_cast<uint64_t>(step)); }
HWY_INLINE Steps bits_of(Steps steps) { return hn::And(steps, each({.bits = 0xFF})); }

/// It may write up to a vector more. Returns the end of the `count` steps.
HWY_INLINE Step* fill(Step* to, int64_t count, const Step& step) {
  const Steps steps = each(step);
  for (int64_t i = 0; i < count; i += kVectorSteps) store(steps, to + i);
  return to + count;
}

/// The index must hold a code and its value's first bit, which is the sign.
HWY_FLATTEN void fill_singles(const HuffmanCode& huffman, bool is_dc, Step* table) {
  Step* to = table;
  huffman.for_each(kStepIndexBits - 1, [&](int code, Codeword codeword) HWY_ATTR {
    const int64_t half = kTableSteps >> (codeword.length + 1);
    const bool is_short = codeword.length + (codeword.symbol & 15) <= kLongestStep;
    to = fill(to, half, is_short ? step_for(is_dc, code, codeword, false) : Step{});
    to = fill(to, half, is_short ? step_for(is_dc, code, codeword, true) : Step{});
  });
  fill(to, table + kTableSteps - to, {});
}

/// For each number of bits that a first symbol may leave of the index, a table of second symbols
/// with so short an index. The table for n bits starts at 2^n.
using Seconds = std::array<uint64_t, kTableSteps>;

/// A shorter index settles a step if both ways in which it can go on give that step.
HWY_INLINE void fill_seconds(const Step* singles, Seconds& seconds) {
  const Tag<uint64_t> d;
  const auto* longer = reinterpret_cast<const uint64_t*>(singles);
  for (int left = kStepIndexBits - 1; left >= kLeastLeft; --left) {
    const Steps too_long = splat<uint64_t>(kLongestStep + 1 - (kStepIndexBits - left));
    uint64_t* const table = &seconds[1 << left];
    for (int64_t i = 0; i < 1 << left; i += kVectorSteps) {
      const Steps low = load<uint64_t>(longer + 2 * i);
      const Steps high = load<uint64_t>(longer + 2 * i + kVectorSteps);
      const Steps even = hn::ConcatEven(d, high, low);
      const Steps settled = hn::IfThenElseZero(hn::Eq(even, hn::ConcatOdd(d, high, low)), even);
      store(hn::IfThenElseZero(hn::Lt(bits_of(even), too_long), settled), table + i);
    }
    longer = table;
  }
}

/// Fills `to` with the steps that start with `first`, whose own bits are `head`.
HWY_INLINE void fill_after(const Step first, int head, const Seconds& seconds, Step* to) {
  const int64_t count = kTableSteps >> first.bits;
  const Steps alone = each(first);
  const auto added = as<uint16_t>(each({.bits = first.bits,
                                        .advance = first.advance,
                                        .first_advance = static_cast<uint8_t>(first.advance - 1),
                                        .first_value = static_cast<int16_t>(head + first.bias)}));
  const Steps head_as_bias = each({.bias = static_cast<uint16_t>(head)});
  for (int64_t i = 0; i < count; i += kVectorSteps) {
    const Steps second = load<uint64_t>(&seconds[count + i]);
    const Steps taken = hn::And(hn::Shl(head_as_bias, bits_of(second)), each({.bias = 0xFFFF}));
    const auto pair = hn::Sub(hn::Add(as<uint16_t>(second), added), as<uint16_t>(taken));
    store(hn::IfThenElse(hn::Eq(second, each({})), alone, as<uint64_t>(pair)), to + i);
  }
}

/// `singles` may be `pairs` itself.
HWY_FLATTEN void fill_pairs(const Step* singles, const Seconds& seconds, Step* pairs) {
  for (int i = 0; i < kTableSteps;) {
    const Step first = singles[i];
    const int left = kStepIndexBits - first.bits;
    if (first.bits == 0 || left < kLeastLeft || first.advance > kFarthestFirst ||
        first.block_end != 0) {
      // A step that can start a pair has whole vectors of the table to itself.
      store(load<uint64_t>(singles + i), pairs + i);
      i += kVectorSteps;
    } else {
      fill_after(first, i >> left, seconds, pairs + i);
      i += 1 << left;
    }
  }
}

void fill_step_tables(const HuffmanCode& dc, const HuffmanCode& ac, bool has_pairs, Step* tables) {
  const auto table = [&](StepTable which) { return tables + which * kTableSteps; };
  // What these two write past their ends is in a table that is filled later.
  fill_singles(dc, true, table(kDcPairs));
  fill_singles(ac, false, table(kAcSingles));
  if (!has_pairs) return;
  alignas(64) Seconds seconds;
  fill_seconds(table(kAcSingles), seconds);
  fill_pairs(table(kDcPairs), seconds, table(kDcPairs));
  fill_pairs(table(kAcSingles), seconds, table(kAcPairs));
}

}  // namespace
}  // namespace pixlane::detail::jpeg::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pixlane::detail::jpeg {

void fill_step_tables(const HuffmanCode& dc, const HuffmanCode& ac, bool has_pairs,
                      std::span<Step, kPartTables * kTableSteps> tables) {
  PIXLANE_KERNEL(fill_step_tables)(dc, ac, has_pairs, tables.data());
}

}  // namespace pixlane::detail::jpeg
#endif
