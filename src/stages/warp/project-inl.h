// `SourceMap::exactly` for vectors of pixels.

// Highway includes this file once for each target, so it has a toggle for a guard.
#if defined(PIXLANE_STAGES_WARP_PROJECT_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef PIXLANE_STAGES_WARP_PROJECT_INL_H
#undef PIXLANE_STAGES_WARP_PROJECT_INL_H
#else
#define PIXLANE_STAGES_WARP_PROJECT_INL_H
#endif

#include "core/simd-inl.h"
#include "stages/warp/source_map.h"

HWY_BEFORE_NAMESPACE();
namespace pixlane::detail::HWY_NAMESPACE {

/// Kernels work on this many pixels of a row at a time, and on as many rows before moving right.
inline constexpr int64_t kRun = 64;

using Doubles = Vector<double>;

/// Calls `body(i, x, y)` with the positions of the pixels from `left + i` of row `row`, until it
/// has done `count`. Both coordinates are -1 for a pixel outside the input, of which there may be
/// none unless `kNearEdge`.
template <bool kNearEdge, class Body>
HWY_INLINE void project(const SourceMap& map, int64_t row, int64_t left, int64_t count,
                        const Body& body) {
  constexpr int64_t kStep = kLanes / 2;
  const Matrix m = map.matrix;
  const bool divides = m[6] != 0 || m[7] != 0 || m[8] != 1;
  const double down = static_cast<double>(map.top + row) + 0.5;
  const Doubles width = splat(static_cast<double>(map.in_width));
  const Doubles height = splat(static_cast<double>(map.in_height));
  Doubles across =
      hn::Add(hn::Iota(Tag<double>(), 0), splat(static_cast<double>(map.left + left) + 0.5));
  for (int64_t i = 0; i < count; i += kStep, across = hn::Add(across, splat<double>(kStep))) {
    const auto sum = [&](size_t k) HWY_ATTR {
      return hn::Add(hn::Add(hn::Mul(splat(m[k]), across), splat(m[k + 1] * down)),
                     splat(m[k + 2]));
    };
    const Doubles x = divides ? hn::Div(sum(0), sum(6)) : sum(0);
    const Doubles y = divides ? hn::Div(sum(3), sum(6)) : sum(3);
    if constexpr (!kNearEdge) {
      body(i, x, y);
      continue;
    }
    const auto inside = hn::And(hn::And(hn::Ge(x, splat(0.0)), hn::Lt(x, width)),
                                hn::And(hn::Ge(y, splat(0.0)), hn::Lt(y, height)));
    body(i, hn::IfThenElse(inside, x, splat(-1.0)), hn::IfThenElse(inside, y, splat(-1.0)));
  }
}

/// Stores each lane as a float, or truncated to an int32_t.
template <class T>
HWY_INLINE void store_narrowed(Doubles v, T* to) {
  const hn::Rebind<T, Tag<double>> narrow;
  hn::StoreU(hn::DemoteTo(narrow, v), narrow, to);
}

}  // namespace pixlane::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
