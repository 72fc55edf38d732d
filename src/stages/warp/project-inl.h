// What both kernels of warps share: `SourceMap::exactly` for vectors of pixels, and the edges.

// Highway includes this file once for each target, so it has a toggle for a guard.
#if defined(PIXLANE_STAGES_WARP_PROJECT_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef PIXLANE_STAGES_WARP_PROJECT_INL_H
#undef PIXLANE_STAGES_WARP_PROJECT_INL_H
#else
#define PIXLANE_STAGES_WARP_PROJECT_INL_H
#endif

#include <algorithm>
#include <array>
#include <bit>
#include <cstdlib>

#include "core/wide-inl.h"
#include "stages/warp/warp.h"

HWY_BEFORE_NAMESPACE();
namespace pixlane::detail::HWY_NAMESPACE {

/// Kernels work on this many pixels of a row at a time, and on as many rows before moving right.
inline constexpr int64_t kRun = 64;

using Doubles = Wide<double>;

/// Calls `body(i, x, y, w)` with the homogeneous positions of the pixels from `left + i` of row
/// `row`, until it has done `count`, a multiple of `kLanes`.
template <class Body>
HWY_INLINE HWY_FLATTEN void transform_run(const SourceMap& map, int64_t row, int64_t left,
                                          int64_t count, const Body& body) {
  constexpr int64_t kStep = kWideLanes / 2;
  const Matrix m = map.matrix;
  const double down = static_cast<double>(map.top + row) + 0.5;
  Doubles across = hn::Add(hn::Iota(WideTag<double>(), 0),
                           wide_splat(static_cast<double>(map.left + left) + 0.5));
  const auto step = [&](int64_t i) HWY_ATTR {
    const auto sum = [&](size_t k) HWY_ATTR {
      return hn::Add(hn::Add(hn::Mul(wide_splat(m[k]), across), wide_splat(m[k + 1] * down)),
                     wide_splat(m[k + 2]));
    };
    body(i, sum(0), sum(3), sum(6));
    across = hn::Add(across, wide_splat<double>(kStep));
  };
  for (int64_t i = 0; i < count; i += kLanes) {
    step(i);
    if constexpr (kStep < kLanes) step(i + kStep);
  }
}

HWY_INLINE bool divides(const SourceMap& map) {
  return map.matrix[6] != 0 || map.matrix[7] != 0 || map.matrix[8] != 1;
}

/// The same, for `body(i, x, y)` with the positions. Both coordinates are -1 for a pixel outside
/// the input, of which there may be none unless `kNearEdge`.
template <bool kNearEdge, class Body>
HWY_INLINE void project(const SourceMap& map, int64_t row, int64_t left, int64_t count,
                        const Body& body) {
  const bool is_divided = divides(map);
  const Doubles width = wide_splat(static_cast<double>(map.in_width));
  const Doubles height = wide_splat(static_cast<double>(map.in_height));
  transform_run(map, row, left, count, [&](int64_t i, Doubles x, Doubles y, Doubles w) HWY_ATTR {
    if (is_divided) {
      x = hn::Div(x, w);
      y = hn::Div(y, w);
      // In Highway 1.4, the portable target divides by 0 to give 0, which is inside.
      if (HWY_TARGET == HWY_EMU128) {
        x = hn::IfThenElse(hn::Eq(w, wide_splat(0.0)), wide_splat(-1.0), x);
      }
    }
    if (kNearEdge) {
      const auto inside = hn::And(hn::And(hn::Ge(x, wide_splat(0.0)), hn::Lt(x, width)),
                                  hn::And(hn::Ge(y, wide_splat(0.0)), hn::Lt(y, height)));
      x = hn::IfThenElse(inside, x, wide_splat(-1.0));
      y = hn::IfThenElse(inside, y, wide_splat(-1.0));
    }
    body(i, x, y);
  });
}

/// Fills an array with doubles as floats, or truncated to int32_t. It stores whole vectors, since a
/// load of two half ones would wait for every earlier store to reach the cache.
template <class T>
class Narrower {
 public:
  HWY_INLINE explicit Narrower(std::array<T, kRun>& to)
      : to_(to.data()), lower_(hn::Zero(Half())) {}

  /// Each call goes on from the last.
  template <class V>
  HWY_INLINE void operator()(int64_t i, V v) {
    if constexpr (sizeof(V) > kVectorBytes) {
      store(hn::DemoteTo(Tag<T>(), v), to_ + i);
    } else if ((i & (kLanes / 2)) == 0) {
      lower_ = hn::DemoteTo(Half(), v);
    } else {
      store(hn::Combine(Tag<T>(), hn::DemoteTo(Half(), v), lower_), to_ + i - kLanes / 2);
    }
  }

 private:
  using Half = hn::Half<Tag<T>>;

  T* to_;
  hn::Vec<Half> lower_;
};

enum class Side : uint8_t { kInside, kOutside, kBoth, kUnknown };

/// Where a block's positions are. Inside is a pixel from every edge, and in the first `columns`.
HWY_INLINE Side side_of(const SourceMap& map, const Rect& block, int64_t columns) {
  if (!map.is_steady) return Side::kUnknown;
  const Rect reach = map.reach_of(block);
  if (reach.left > 0 && reach.top > 0 && reach.right() <= columns &&
      reach.bottom() < map.in_height) {
    return Side::kInside;
  }
  const bool is_outside = reach.right() <= 0 || reach.bottom() <= 0 || reach.left >= map.in_width ||
                          reach.top >= map.in_height;
  return is_outside ? Side::kOutside : Side::kBoth;
}

/// Kernels hold offsets as int32.
HWY_INLINE bool offsets_fit(const ImageView& in) {
  return std::abs(in.strides.row_bytes) * in.shape.height + in.shape.row_bytes() <= INT32_MAX;
}

template <class Mask>
HWY_INLINE uint64_t bits_of(Mask mask) {
  std::array<uint8_t, 8> bits{};
  hn::StoreMaskBits(Tag<int32_t>(), mask, bits.data());
  return bits[0];
}

/// A run, and room for what a kernel spoils after it.
using RunOfPixels = std::array<std::byte, (kRun + 1) * sizeof(Pixel)>;

/// Makes the pixels of a run that vectors cannot.
class Edges {
 public:
  Edges(const WarpStage& stage, const ImageView& in)
      : stage_(stage), in_(in), step_(in.shape.pixel_bytes()) {
    for (int64_t i = 0; i < kRun; ++i) {
      std::memcpy(&fill_[i * step_], stage.request().fill.data(), sizeof(Pixel));
    }
  }

  HWY_INLINE void fill(int64_t count, std::byte* out) const {
    std::copy_n(fill_.data(), count * step_, out);
  }

  /// There is a bit for each pixel from (y, x) that is outside, or whose loads would be.
  HWY_INLINE void mend(int64_t y, int64_t x, uint64_t outside, uint64_t unsafe,
                       std::byte* out) const {
    while (outside != 0) {
      const int first = std::countr_zero(outside);
      fill(std::countr_one(outside >> first), out + first * step_);
      outside &= outside + (uint64_t{1} << first);
    }
    for (; unsafe != 0; unsafe &= unsafe - 1) {
      const int i = std::countr_zero(unsafe);
      std::copy_n(stage_.pixel_at(in_, y, x + i).data(), step_, out + i * step_);
    }
  }

 private:
  const WarpStage& stage_;
  ImageView in_;
  int64_t step_;
  RunOfPixels fill_;
};

/// Asks for the run of `step`-byte pixels that is `bytes` from `near`.
HWY_INLINE void prefetch_run(const std::byte* near, int64_t bytes, int64_t step) {
  static_assert(kRun == 64, "a run has a cache line for each byte of a pixel");
  for (int64_t line = 0; line < step; ++line) prefetch(near, bytes + 64 * line);
}

}  // namespace pixlane::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
