// The CPU kernel of the inverse DCT. Each 32-bit lane holds another block, and so each 128 bits a
// quad. Undoing the zigzag and turning columns into rows are then only a choice of registers.
//
// Coefficients are multiplied by 16 and the columns' basis by 2, which leaves a column's results in
// the high halves of their sums. That needs the limits below, which hold for what encoders make of
// 8-bit pictures. A group that is past them goes to the reference.
#include <utility>

#include "codecs/jpeg/idct.h"
#include "core/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "codecs/jpeg/idct_cpu.cpp"
#include <hwy/foreach_target.h>

#include "core/wide-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pixlane::detail::jpeg::HWY_NAMESPACE {
namespace {

using namespace detail::HWY_NAMESPACE;
using Words = Wide<int32_t>;

/// Of a dequantised DC value.
constexpr int kLargestDc = 1200;
/// Of the sum of the AC values' magnitudes in a *half*: a column's even frequencies, or its odd
/// ones. Within this, 16 times a value and the column's results fit int16.
constexpr int kLargestHalf = 2047;
/// Within this, those results are sure to be under 2^14, as the reference requires. Then a row's
/// sums fit int32.
constexpr int kSureHalf = 1023;
/// Every sample has the first column in it alike, so that also carries the rows' rounding and 128.
constexpr int kCarried = ((1 << (kRowShift - 1)) + (128 << kRowShift)) / basis_of(0, 0);

/// As many quads as a vector has blocks.
using Group = std::span<const Quad, kWideBlocks>;

template <int kCount>
struct Vectors {
  Words v[kCount];  // NOLINT(modernize-avoid-c-arrays): a std::array would lose their alignment.
  HWY_INLINE Words& operator[](int i) { return v[i]; }
  HWY_INLINE const Words& operator[](int i) const { return v[i]; }
};

/// Calls `body` with each number below `kCount`, as a constant.
template <int kCount, class Body>
HWY_INLINE void unrolled(const Body& body) {
  [&]<int... kIndex>(std::integer_sequence<int, kIndex...>) HWY_ATTR {
    (body(std::integral_constant<int, kIndex>()), ...);
  }(std::make_integer_sequence<int, kCount>());
}

/// How many leading coefficients hold all that are not zero, in every block: 1, 16, 32 or 64.
HWY_INLINE int used_coefficients(Group group) {
  const Tag<uint64_t> d;
  const auto has_any = [&](int from, int to, const Vector<uint64_t> wanted) HWY_ATTR {
    Vector<uint64_t> any = hn::Zero(d);
    for (int64_t at = from; at < to; at += kVectorBytes / 2) {
      Vector<uint64_t> here = hn::Zero(d);
      for (const Quad& quad : group) {
        for (const int16_t* block : quad.blocks) {
          here = hn::Or(here, as<uint64_t>(load<int16_t>(block + at)));
        }
      }
      any = hn::Or(any, at == from ? hn::And(here, wanted) : here);
    }
    return !hn::AllTrue(d, hn::Eq(any, hn::Zero(d)));
  };
  const Vector<uint64_t> all = splat(~uint64_t{0});
  if (has_any(32, 64, all)) return 64;
  if (has_any(16, 32, all)) return 32;
  const Tag<int16_t> d16;
  const auto all_but_dc =
      as<uint64_t>(hn::VecFromMask(d16, hn::Gt(hn::Iota(d16, 0), hn::Zero(d16))));
  return has_any(0, 16, all_but_dc) ? 16 : 1;
}

/// Eight coefficients from `first` on, two to a lane.
HWY_INLINE Four<Words> load_coefficients(Group group, int first) {
  Four<Words> blocks;
  unrolled<kQuad>([&](int b) HWY_ATTR {
    blocks[b] = as<int32_t>(
        load_each_block([&](int64_t q) HWY_ATTR { return group[q].blocks[b] + first; }));
  });
  return transpose(blocks);
}

HWY_INLINE Words join_halves(Words low, Words high) {
  return as<int32_t>(hn::OddEven(as<uint16_t>(high), as<uint16_t>(low)));
}

HWY_INLINE Words high_half_down(Words v) {
  return as<int32_t>(hn::ShiftRight<16>(as<uint32_t>(v)));
}

/// The coefficient at a place of the zigzag, in the low or the high half of each lane.
template <int kPlace, int kHalf, int kUsed>
HWY_INLINE Words in_half(const Vectors<kUsed / 2>& zigzag) {
  if constexpr (kPlace >= kUsed) {
    return wide_splat(0);
  } else if constexpr (kPlace % 2 == kHalf) {
    return zigzag[kPlace / 2];
  } else {
    return kHalf == 0 ? high_half_down(zigzag[kPlace / 2]) : hn::ShiftLeft<16>(zigzag[kPlace / 2]);
  }
}

/// Which of a line's four pairs are there, and which of those are swapped, as a bit for each.
struct Pairs {
  int present;
  int swapped;
  int scale;
};

/// The eight sums of a line's transform, from its frequencies in `Dequantiser::kPairs`.
template <Pairs kForm>
HWY_INLINE Vectors<kBlockSide> transform(const Four<Words>& pairs, int rounding) {
  constexpr auto kHas = [](int pair) { return (kForm.present >> pair & 1) != 0; };
  const auto term = [&](auto pair, auto n) HWY_ATTR {
    constexpr int kSwap = kForm.swapped >> pair() & 1;
    constexpr int kLow = kForm.scale * basis_of(n(), Dequantiser::kPairs[pair()][kSwap]);
    constexpr int kHigh = kForm.scale * basis_of(n(), Dequantiser::kPairs[pair()][1 - kSwap]);
    if constexpr (kHas(pair())) {
      return dot_pairs(as<uint8_t>(pairs[pair()]), wide_splat(kHigh << 16 | (kLow & 0xFFFF)));
    } else {
      return wide_splat(0);
    }
  };
  constexpr std::integral_constant<int, 0> kOuter;
  constexpr std::integral_constant<int, 1> kInner;
  Four<Words> even;
  unrolled<2>([&](auto n) HWY_ATTR {
    const Words outer = hn::Add(term(kOuter, n), wide_splat(rounding));
    const Words inner = term(kInner, n);
    even[n()] = hn::Add(outer, inner);
    even[3 - n()] = hn::Sub(outer, inner);
  });
  Vectors<kBlockSide> sums;
  unrolled<4>([&](auto n) HWY_ATTR {
    const Words odd = hn::Add(term(std::integral_constant<int, 2>(), n),
                              term(std::integral_constant<int, 3>(), n));
    sums[n()] = hn::Add(even[n()], odd);
    sums[7 - n()] = hn::Sub(even[n()], odd);
  });
  return sums;
}

constexpr Pairs column_form(int column, int used) {
  Pairs form{0, 0, 2};
  for (int pair = 0; pair < 4; ++pair) {
    form.present |= (zigzag_place(Dequantiser::kPairs[pair][0], column) < used ? 1 : 0) << pair;
    form.swapped |= (Dequantiser::is_swapped(column, pair) ? 1 : 0) << pair;
  }
  return form;
}

/// Dequantises and transforms a column, and raises `largest` to its halves' sums of magnitudes.
template <int kColumn, int kUsed>
HWY_INLINE Vectors<kBlockSide> transform_column(const Vectors<kUsed / 2>& zigzag,
                                                const Dequantiser& dequantiser, Words& largest) {
  constexpr Pairs kForm = column_form(kColumn, kUsed);
  Four<Words> pairs{};
  Vectors<2> halves{{wide_splat(0), wide_splat(0)}};
  unrolled<4>([&](auto pair) HWY_ATTR {
    if constexpr ((kForm.present >> pair() & 1) != 0) {
      constexpr int kSwap = kForm.swapped >> pair() & 1;
      constexpr auto kRows = Dequantiser::kPairs[pair()];
      const auto values = as<int16_t>(
          join_halves(in_half<zigzag_place(kRows[kSwap], kColumn), 0, kUsed>(zigzag),
                      in_half<zigzag_place(kRows[1 - kSwap], kColumn), 1, kUsed>(zigzag)));
      Words& half = halves[pair() / 2];
      half = hn::Add(half, dot_pairs(as<uint8_t>(hn::Abs(values)),
                                     wide_splat(dequantiser.weights[kColumn][pair()])));
      pairs[pair()] = as<int32_t>(
          hn::Mul(values, as<int16_t>(wide_splat(dequantiser.factors[kColumn][pair()]))));
    }
  });
  largest = hn::Max(largest, hn::Max(halves[0], halves[1]));
  return transform<kForm>(pairs, (1 << 15) + (kColumn == 0 ? kCarried << 16 : 0));
}

/// Stores a row of each quad, from the sums for its blocks' eight samples.
HWY_INLINE void store_row(const Vectors<kBlockSide>& sums,
                          const std::array<uint8_t*, kWideBlocks>& quads, int64_t at) {
  static constexpr std::array<uint8_t, 16> kByBlock{0, 4, 8,  12, 1, 5, 9,  13,
                                                    2, 6, 10, 14, 3, 7, 11, 15};
  const auto four_samples = [&](int x) HWY_ATTR {
    const auto sample = [&](int i) HWY_ATTR { return hn::ShiftRight<kRowShift>(sums[x + i]); };
    const Wide<uint8_t> bytes = pack(pack(sample(0), sample(1)), pack(sample(2), sample(3)));
    return as<int32_t>(hn::TableLookupBytes(bytes, load_repeated<kWideBytes>(kByBlock.data())));
  };
  const Words left = four_samples(0);
  const Words right = four_samples(4);
  const WideTag<int32_t> d;
  store_each_block(as<uint8_t>(hn::InterleaveLower(d, left, right)),
                   [&](int64_t q) HWY_ATTR { return quads[q] + at; });
  store_each_block(as<uint8_t>(hn::InterleaveUpper(d, left, right)),
                   [&](int64_t q) HWY_ATTR { return quads[q] + at + 16; });
}

HWY_INLINE std::array<uint8_t*, kWideBlocks> destinations(Group group) {
  std::array<uint8_t*, kWideBlocks> quads{};
  for (int64_t q = 0; q < kWideBlocks; ++q) quads[q] = group[q].samples;
  return quads;
}

HWY_INLINE Words dequantised_dc(Words first_pair, const Dequantiser& dequantiser) {
  return dot_pairs(as<uint8_t>(first_pair), wide_splat<int32_t>((*dequantiser.table)[0]));
}

HWY_INLINE bool is_within(Words magnitudes, int limit) {
  return hn::AllFalse(WideTag<int32_t>(), hn::Gt(magnitudes, wide_splat(limit)));
}

using Rows = std::array<Four<Words>, kBlockSide>;

HWY_NOINLINE bool are_within_15_bits(const Rows& rows) {
  Wide<int16_t> largest = wide_splat<int16_t>(0);
  for (const Four<Words>& row : rows) {
    for (int pair = 0; pair < 4; ++pair) {
      largest = hn::Max(largest, hn::Abs(as<int16_t>(row[pair])));
    }
  }
  return hn::AllTrue(WideTag<int16_t>(),
                     hn::Lt(largest, wide_splat<int16_t>((1 << 14) - kCarried)));
}

/// These two return false, having written nothing, if the group is past the limits.
template <int kUsed>
HWY_NOINLINE HWY_FLATTEN bool transform_group(Group group, const Dequantiser& dequantiser,
                                              int64_t pitch) {
  Vectors<kUsed / 2> zigzag;
  unrolled<kUsed / 8>([&](int eight) HWY_ATTR {
    const Four<Words> loaded = load_coefficients(group, 8 * eight);
    unrolled<4>([&](int i) HWY_ATTR { zigzag[4 * eight + i] = loaded[i]; });
  });
  Rows rows;
  Words largest = wide_splat(0);
  unrolled<4>([&](auto pair) HWY_ATTR {
    constexpr auto kColumns = Dequantiser::kPairs[pair()];
    const auto low = transform_column<kColumns[0], kUsed>(zigzag, dequantiser, largest);
    const auto high = transform_column<kColumns[1], kUsed>(zigzag, dequantiser, largest);
    unrolled<kBlockSide>(
        [&](int y) HWY_ATTR { rows[y][pair()] = join_halves(high_half_down(low[y]), high[y]); });
  });
  if (!is_within(hn::Abs(dequantised_dc(zigzag[0], dequantiser)), kLargestDc)) return false;
  if (!is_within(largest, kSureHalf) &&
      !(is_within(largest, kLargestHalf) && are_within_15_bits(rows))) {
    return false;
  }
  const auto quads = destinations(group);
  for (int y = 0; y < kBlockSide; ++y) {
    store_row(transform<Pairs{15, 0, 1}>(rows[y], 0), quads, y * pitch);
  }
  return true;
}

HWY_INLINE bool fill_flat_group(Group group, const Dequantiser& dequantiser, int64_t pitch) {
  const Words dc = dequantised_dc(load_coefficients(group, 0)[0], dequantiser);
  if (!is_within(hn::Abs(dc), kLargestDc)) return false;
  const Words levels = hn::ShiftRight<3>(hn::Add(dc, wide_splat(4 + (128 << 3))));
  const Wide<uint8_t> bytes = pack(pack(levels, levels), pack(levels, levels));
  static constexpr std::array<uint8_t, 32> kSpread{0, 0, 0, 0, 0, 0, 0, 0, 1, 1, 1, 1, 1, 1, 1, 1,
                                                   2, 2, 2, 2, 2, 2, 2, 2, 3, 3, 3, 3, 3, 3, 3, 3};
  const Wide<uint8_t> left = hn::TableLookupBytes(bytes, load_repeated<kWideBytes>(kSpread.data()));
  const Wide<uint8_t> right = hn::TableLookupBytes(bytes, load_repeated<kWideBytes>(&kSpread[16]));
  const auto quads = destinations(group);
  for (int64_t at = 0; at < kBlockSide * pitch; at += pitch) {
    store_each_block(left, [&](int64_t q) HWY_ATTR { return quads[q] + at; });
    store_each_block(right, [&](int64_t q) HWY_ATTR { return quads[q] + at + 16; });
  }
  return true;
}

HWY_INLINE bool transform_any(Group group, const Dequantiser& dequantiser, int64_t pitch) {
  switch (used_coefficients(group)) {
    case 1: return fill_flat_group(group, dequantiser, pitch);
    case 16: return transform_group<16>(group, dequantiser, pitch);
    case 32: return transform_group<32>(group, dequantiser, pitch);
    default: return transform_group<64>(group, dequantiser, pitch);
  }
}

HWY_FLATTEN void inverse_dct(std::span<const Quad> quads, const Dequantiser& dequantiser,
                             int64_t pitch) {
  std::array<Quad, kWideBlocks> last{};
  for (size_t i = 0; i < quads.size(); i += kWideBlocks) {
    const Quad* first = &quads[i];
    if (i + kWideBlocks > quads.size()) {
      for (size_t q = 0; q < last.size(); ++q) last[q] = quads[HWY_MIN(i + q, quads.size() - 1)];
      first = last.data();
    }
    const Group group(first, kWideBlocks);
    if (transform_any(group, dequantiser, pitch)) continue;
    for (const Quad& quad : group) inverse_dct_reference(quad, *dequantiser.table, pitch);
  }
}

}  // namespace
}  // namespace pixlane::detail::jpeg::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pixlane::detail::jpeg {

void inverse_dct(std::span<const Quad> quads, const Dequantiser& dequantiser, int64_t pitch) {
  PIXLANE_KERNEL(inverse_dct)(quads, dequantiser, pitch);
}

}  // namespace pixlane::detail::jpeg
#endif
