// Turning a tile's patterns into codes, and counting those.
//
// The codes go to a tile that stays in the cache, and are counted from there.
#include "core/dispatch.h"
#include "stages/lbp/tile.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "stages/lbp/codes_cpu.cpp"
#include <hwy/foreach_target.h>

#include "stages/lines-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pixlane::detail::HWY_NAMESPACE {
namespace {

/// Calls `body(place)` for each run of `kStep` pixels of the tile.
template <int64_t kStep, class Body>
HWY_INLINE void for_each_run(const LbpTile& tile, const Body& body) {
  const int64_t width = tile.rect.width;
  for (int64_t y = 0, end = tile.rect.height * LbpTile::kColumns; y < end; y += LbpTile::kColumns) {
    for (int64_t x = 0; x < width; x += kStep) body(y + x);
  }
}

/// `code_of`, in lanes of W.
template <class W>
HWY_INLINE Vector<W> codes_of(Vector<W> patterns, int points, LbpMethod method) {
  if (method == LbpMethod::kDefault) return patterns;
  const auto all = [](int value) HWY_ATTR { return splat(static_cast<W>(value)); };
  const auto turned = [&](Vector<W> v) HWY_ATTR {
    return hn::Or(hn::Add(v, v), hn::ShiftRightSame(v, points - 1));
  };
  if (method == LbpMethod::kRor) {
    const Vector<W> used = splat(static_cast<W>(UINT32_MAX >> (32 - points)));
    Vector<W> least = patterns;
    for (int i = 1; i < points; ++i) {
      patterns = hn::And(turned(patterns), used);
      least = hn::Min(least, patterns);
    }
    return least;
  }
  const Vector<W> starts = hn::AndNot(turned(patterns), patterns);
  const Vector<W> before = hn::Sub(starts, all(1));
  const auto is_uniform = hn::Eq(hn::And(starts, before), all(0));
  const Vector<W> ones = hn::PopulationCount(patterns);
  if (method == LbpMethod::kUniform) return hn::IfThenElse(is_uniform, ones, all(points + 1));
  const int last = points * (points - 1) + 1;
  const Vector<W> place =
      hn::IfThenZeroElse(hn::Eq(before, all(0)), hn::Sub(all(points), hn::PopulationCount(before)));
  const Vector<W> run = hn::Add(hn::Mul(ones, all(points)), hn::Sub(place, all(points - 1)));
  const Vector<W> plain = hn::IfThenZeroElse(hn::Eq(ones, all(0)), all(last));
  return hn::IfThenElse(is_uniform, hn::IfThenElse(hn::Eq(starts, all(0)), plain, run),
                        all(last + 1));
}

/// W holds a pattern, and `Code` a code.
template <class W, class Code>
void wide_codes(const LbpTile& tile, LbpMethod method) {
  const int points = tile.circle.points;
  const uint8_t* const planes = tile.planes;
  auto* const codes = reinterpret_cast<Code*>(tile.results);
  for_each_run<kVectorBytes / sizeof(W)>(tile, [&](int64_t place) HWY_ATTR {
    const auto plane = [&](int64_t k) HWY_ATTR {
      const uint8_t* const from = planes + k * LbpTile::kRows * LbpTile::kColumns + place;
      return hn::PromoteTo(Tag<W>(), hn::LoadU(hn::Rebind<uint8_t, Tag<W>>(), from));
    };
    // NOLINTNEXTLINE(misc-const-correctness): some forms of this function change it.
    Vector<W> patterns = hn::Or(plane(0), hn::ShiftLeft<8>(plane(1)));
    if constexpr (sizeof(W) == 4) {
      patterns = hn::Or(patterns, hn::ShiftLeft<16>(plane(2)));
      if (points > 24) patterns = hn::Or(patterns, hn::ShiftLeft<24>(plane(3)));
    }
    const Vector<W> made = codes_of<W>(patterns, points, method);
    if constexpr (sizeof(Code) == sizeof(W)) {
      store(made, codes + place);
    } else {
      const hn::Rebind<Code, Tag<W>> narrow;
      hn::StoreU(hn::DemoteTo(narrow, as<std::make_signed_t<W>>(made)), narrow, codes + place);
    }
  });
}

void codes(const LbpTile& tile, LbpMethod method) {
  const int points = tile.circle.points;
  const int64_t bytes = size_of(code_type(points, method));
  if (points <= 8) {
    const ByteTable table(tile.circle.byte_codes.data());
    const uint8_t* const patterns = tile.planes;
    std::byte* const to = tile.results;
    for_each_run<kVectorBytes>(
        tile, [&](int64_t at) HWY_ATTR { store(table(load<uint8_t>(patterns + at)), to + at); });
  } else if (points <= 16) {
    (bytes == 1 ? wide_codes<uint16_t, uint8_t> : wide_codes<uint16_t, uint16_t>)(tile, method);
  } else if (bytes == 4) {
    wide_codes<uint32_t, uint32_t>(tile, method);
  } else {
    (bytes == 1 ? wide_codes<uint32_t, uint8_t> : wide_codes<uint32_t, uint16_t>)(tile, method);
  }
}

/// Counts in bytes, a few bins at a time, over as many rows as cannot overflow them.
void compare_and_count(const ImageView& codes, std::span<uint32_t> counts) {
  constexpr int64_t kBins = 5;
  const Tag<uint8_t> d;
  const int64_t last = (codes.shape.width - 1) / kVectorBytes * kVectorBytes;
  const Bytes past_end = hn::Not(hn::VecFromMask(d, hn::FirstN(d, codes.shape.width - last)));
  const int64_t most_rows = 255 / (last / kVectorBytes + 1);
  for (int64_t top = 0; top < codes.shape.height; top += most_rows) {
    for (int64_t first = 0; first < std::ssize(counts); first += kBins) {
      Bytes bins[kBins];  // NOLINT(modernize-avoid-c-arrays)
      Bytes sums[kBins];  // NOLINT(modernize-avoid-c-arrays)
      for (int64_t k = 0; k < kBins; ++k) {
        bins[k] = splat(static_cast<uint8_t>(first + k));
        sums[k] = hn::Zero(d);
      }
      const auto count = [&](Bytes v) HWY_ATTR {
#pragma GCC unroll 8
        for (int64_t k = 0; k < kBins; ++k) {
          sums[k] = hn::Sub(sums[k], hn::VecFromMask(d, hn::Eq(v, bins[k])));
        }
      };
      for (int64_t y = top; y < std::min(top + most_rows, codes.shape.height); ++y) {
        const std::byte* const row = codes.at(y);
        for (int64_t x = 0; x < last; x += kVectorBytes) count(load<uint8_t>(row + x));
        count(hn::Or(load<uint8_t>(row + last), past_end));
      }
#pragma GCC unroll 8
      for (int64_t k = 0; k < kBins; ++k) {
        if (first + k >= std::ssize(counts)) break;
        counts[first + k] += hn::GetLane(hn::SumOfLanes(Tag<uint64_t>(), hn::SumsOf8(sums[k])));
      }
    }
  }
}

}  // namespace
}  // namespace pixlane::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pixlane::detail {

void find_codes(const LbpTile& tile, LbpMethod method) { PIXLANE_KERNEL(codes)(tile, method); }

void count_by_comparing(const ImageView& codes, std::span<uint32_t> counts) {
  PIXLANE_KERNEL(compare_and_count)(codes, counts);
}

}  // namespace pixlane::detail
#endif
