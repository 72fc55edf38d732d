// A search's sweeps on the CPU. Vectors pick the few sites of a tile that are worth trying, and add
// each swap's change to the gains around it.
#include "core/dispatch.h"
#include "core/interrupt.h"
#include "core/threads.h"
#include "stages/halftone/schedule.h"
#include "stages/halftone/search.h"
#include "stages/halftone/search_rules.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "stages/halftone/sweep_cpu.cpp"
#include <hwy/foreach_target.h>

#include "stages/lines-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pixlane::detail::HWY_NAMESPACE {
namespace {

constexpr int64_t kShorts = kVectorBytes / 2;
/// To the next even tile.
constexpr int64_t kAhead = int64_t{2} * kMaskSide;
constexpr int64_t kChangeColumns = round_up<int64_t>(kSwapSide, kShorts);

/// What raising a pixel and lowering each neighbour adds to the gains, with rows filled by zeros.
struct Changes {
  Changes() {
    for (int neighbour = 0; neighbour < 8; ++neighbour) {
      for (int i = 0; i < kSwapSide * kSwapSide; ++i) {
        rows[neighbour][i / kSwapSide][i % kSwapSide] =
            static_cast<int16_t>(change_at(dot_effects().data(), i / kSwapSide - kSwapReach,
                                           i % kSwapSide - kSwapReach, neighbour));
      }
    }
  }

  alignas(64) std::array<std::array<std::array<int16_t, kChangeColumns>, kSwapSide>, 8> rows{};
};

HWY_INLINE Shorts dots_at(const uint8_t* dots) {
  return hn::PromoteTo(Tag<int16_t>(), hn::LoadU(hn::Rebind<uint8_t, Tag<int16_t>>(), dots));
}

/// Of the pixels of a row that are high, the most gain at each place and at its two sides; and of
/// those that are low, the least.
struct Extremes {
  HWY_INLINE Extremes(const int16_t* gains, const uint8_t* dots) {
    const auto only = [&](int64_t x, int16_t dot, int16_t otherwise) HWY_ATTR {
      return hn::IfThenElse(hn::Eq(dots_at(dots + x), splat(dot)), load<int16_t>(gains + x),
                            splat(otherwise));
    };
    high = only(0, kDotHigh, INT16_MIN);
    low = only(0, kDotLow, INT16_MAX);
    high_sides = hn::Max(only(-1, kDotHigh, INT16_MIN), only(1, kDotHigh, INT16_MIN));
    low_sides = hn::Min(only(-1, kDotLow, INT16_MAX), only(1, kDotLow, INT16_MAX));
  }

  Shorts high;
  Shorts low;
  Shorts high_sides;
  Shorts low_sides;
};

/// Two bits for each lane.
HWY_INLINE uint32_t bits_of(Shorts mask) {
  std::array<uint8_t, 8> bytes{};
  hn::StoreMaskBits(Tag<uint8_t>(), hn::MaskFromVec(as<uint8_t>(mask)), bytes.data());
  uint32_t bits = 0;
  std::memcpy(&bits, bytes.data(), sizeof(bits));
  return bits;
}

/// Calls `found(y, x)` for each pixel of `rect` whose best swap loses less than `near_miss`.
template <class Found>
HWY_INLINE void find_near_misses(const Search& search, const SearchState& state, const Rect& rect,
                                 int near_miss, const Found& found) {
  const Tag<int16_t> d;
  const Shorts side = splat(static_cast<int16_t>(search.side_cost - near_miss));
  const Shorts corner = splat(static_cast<int16_t>(search.corner_cost - near_miss));
  const int64_t pitch = state.pitch;
  for (int64_t left = rect.left; left < rect.right(); left += kShorts) {
    const uint32_t wanted = 0x55555555U >> 2 * (16 - std::min(rect.right() - left, kShorts));
    const int16_t* gains = state.gains + rect.top * pitch + left;
    const uint8_t* dots = state.dots + rect.top * pitch + left;
    Extremes above(gains - pitch, dots - pitch);
    Extremes own(gains, dots);
    for (int64_t y = rect.top; y < rect.bottom(); ++y, gains += pitch, dots += pitch) {
      prefetch(gains, int64_t{2} * kAhead);
      prefetch(dots, kAhead);
      const Extremes below(gains + pitch, dots + pitch);
      // Where a pixel is not of the kind in question, these saturate, and nothing is past them.
      const auto rises = hn::Or(
          hn::Gt(hn::Max(hn::Max(above.high, below.high), own.high_sides),
                 hn::SaturatedAdd(own.low, side)),
          hn::Gt(hn::Max(above.high_sides, below.high_sides), hn::SaturatedAdd(own.low, corner)));
      const auto falls = hn::Or(
          hn::Lt(hn::Min(hn::Min(above.low, below.low), own.low_sides),
                 hn::SaturatedSub(own.high, side)),
          hn::Lt(hn::Min(above.low_sides, below.low_sides), hn::SaturatedSub(own.high, corner)));
      for (uint32_t bits = bits_of(hn::VecFromMask(d, hn::Or(rises, falls))) & wanted; bits != 0;
           bits &= bits - 1) {
        found(y, left + std::countr_zero(bits) / 2);
      }
      above = own;
      own = below;
    }
  }
}

template <bool kRaises>
HWY_INLINE void add_change(const Changes& changes, int neighbour, int16_t* corner, int64_t pitch) {
#pragma GCC unroll 23
  for (const auto& row : changes.rows[neighbour]) {
    for (int64_t x = 0; x < kChangeColumns; x += kShorts) {
      const Shorts gains = load<int16_t>(corner + x);
      const Shorts change = load<int16_t>(&row[x]);
      store(kRaises ? hn::SaturatedAdd(gains, change) : hn::SaturatedSub(gains, change),
            corner + x);
    }
    corner += pitch;
  }
}

HWY_INLINE void try_swap(const Search& search, const Changes& changes, int16_t* gain, uint8_t* dot,
                         int pitch) {
  const int best = best_swap(gain, dot, pitch, search.side_cost, search.corner_cost);
  if (best >= 0) return;
  const bool raises = *dot == kDotLow;
  std::swap(*dot, dot[neighbour_at(best & 7, pitch)]);
  int16_t* const corner = gain - kSwapReach * (int64_t{pitch} + 1);
  raises ? add_change<true>(changes, best & 7, corner, pitch)
         : add_change<false>(changes, best & 7, corner, pitch);
}

void visit_tile(const Search search, const SearchState state, int top, int left, int shift,
                int near_miss) {
  static const Changes kChanges;
  const Schedule& schedule = search_schedule();
  const int32_t* const sites = schedule.sites->data();
  const int first_y = std::max(top, 0);
  const int first_x = std::max(left, 0);
  const Rect rect{first_y, first_x, std::min(top + kMaskSide, state.height) - first_y,
                  std::min(left + kMaskSide, state.width) - first_x};
  std::array<uint64_t, kMostPhases * kPhaseSites / 64> tried{};
  find_near_misses(search, state, rect, near_miss, [&](int64_t y, int64_t x) {
    const uint32_t turn =
        schedule.turns[((y - top - shift / kMaskSide) & (kMaskSide - 1)) * kMaskSide +
                       ((x - left - shift) & (kMaskSide - 1))];
    tried[turn / 64] |= uint64_t{1} << turn % 64;
  });
  for (size_t word = 0; word < tried.size(); ++word) {
    for (uint64_t bits = tried[word]; bits != 0; bits &= bits - 1) {
      const int site = shifted(sites[64 * word + std::countr_zero(bits)], shift);
      const int64_t cell = int64_t{top + (site >> 6)} * state.pitch + left + (site & 63);
      try_swap(search, kChanges, state.gains + cell, state.dots + cell, state.pitch);
    }
  }
}

void sweep_rows(const Search& search, int sweep, const SearchState& state, int threads) {
  const int origin = origin_of(search.seed, sweep);
  const int down = divide_up<int>(state.height + origin / kMaskSide, kMaskSide);
  const int across = divide_up<int>(state.width + origin % kMaskSide, kMaskSide);
  for (const int odd : {0, 1}) {
    parallel_for((down + 1 - odd) / 2, threads, [&](int64_t i) {
      InterruptScope::poll();
      const int y = 2 * static_cast<int>(i) + odd;
      // An odd tile comes after both of its neighbours, while they are still in the cache.
      for (int even = 0; even <= across; even += 2) {
        for (const int x : {even, even - 1}) {
          if (x < 0 || x >= across) continue;
          visit_tile(search, state, y * kMaskSide - origin / kMaskSide,
                     x * kMaskSide - origin % kMaskSide, shift_of(search.seed, sweep, y, x),
                     near_miss_of(sweep));
        }
      }
    });
  }
}

}  // namespace
}  // namespace pixlane::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pixlane::detail {

void sweep_dots(const Search& search, int sweep, const SearchState& state, int threads) {
  PIXLANE_KERNEL(sweep_rows)(search, sweep, state, threads);
}

}  // namespace pixlane::detail
#endif
