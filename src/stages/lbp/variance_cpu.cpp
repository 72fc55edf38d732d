// The variance of each pixel's samples: the operations of rules.h, in their order.
#include <limits>

#include "core/dispatch.h"
#include "stages/lbp/tile.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "stages/lbp/variance_cpu.cpp"
#include <hwy/foreach_target.h>

#include "stages/lbp/floats-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pixlane::detail::HWY_NAMESPACE {
namespace {

using Doubles = Vector<double>;

HWY_INLINE Doubles load_doubles(const float* from) {
  return hn::PromoteTo(Tag<double>(), hn::LoadU(hn::Rebind<float, Tag<double>>(), from));
}

HWY_INLINE Four<Doubles> corners_of(const LbpSample& sample, const float* above, int64_t pitch) {
  const float* const below = above + sample.down * pitch;
  return {{load_doubles(above), load_doubles(above + sample.right), load_doubles(below),
           load_doubles(below + sample.right)}};
}

HWY_INLINE Doubles margins_over(const LbpSample& sample, const Four<Doubles>& at, Doubles pivot) {
  const auto term = [&](int i) HWY_ATTR {
    return hn::Mul(splat(sample.weights[i]), hn::Sub(at[i], pivot));
  };
  return hn::Add(hn::Add(term(0), term(1)), hn::Add(term(2), term(3)));
}

HWY_INLINE Doubles skimage_values(const LbpSample& sample, const Four<Doubles>& at, double v,
                                  Doubles columns) {
  const Doubles u = hn::Sub(hn::Add(columns, splat(sample.offset_x)),
                            hn::Add(columns, splat<double>(sample.left)));
  const auto between = [](Doubles a, Doubles b, Doubles share) HWY_ATTR {
    return hn::Add(hn::Mul(hn::Sub(splat(1.0), share), a), hn::Mul(share, b));
  };
  return between(between(at[0], at[1], u), between(at[2], at[3], u), splat(v));
}

template <bool kSkimage>
void variances_of(const LbpTile& tile) {
  const float* const pixels = floats_of(tile);
  const std::span samples(tile.circle.samples);
  const Doubles points = splat<double>(tile.circle.points);
  const Doubles zero = splat(0.0);
  std::array<double, kMostLbpPoints> downs{};
  for (int64_t y = 0; y < tile.rect.height; ++y) {
    const auto row = static_cast<double>(tile.rect.top + y);
    for (size_t i = 0; i < samples.size(); ++i) {
      downs[i] = (row + samples[i].offset_y) - (row + samples[i].top);
    }
    Doubles columns = hn::Iota(Tag<double>(), static_cast<double>(tile.rect.left));
    for (int64_t x = 0; x < tile.rect.width; x += kLanes / 2) {
      const float* const at = pixels + y * tile.pitch + x;
      const Four<Doubles> first = corners_of(samples[0], at + tile.anchors[0], tile.pitch);
      const Doubles base = margins_over(samples[0], first, first[0]);
      Doubles sum = zero;
      Doubles squares = zero;
      for (size_t i = 0; i < samples.size(); ++i) {
        const Four<Doubles> corners = corners_of(samples[i], at + tile.anchors[i], tile.pitch);
        const Doubles value = kSkimage ? skimage_values(samples[i], corners, downs[i], columns)
                                       : hn::Sub(margins_over(samples[i], corners, first[0]), base);
        sum = hn::Add(sum, value);
        squares = hn::Add(squares, hn::Mul(value, value));
      }
      const Doubles raw = hn::Div(hn::Sub(squares, hn::Div(hn::Mul(sum, sum), points)), points);
      const Doubles nan = splat(std::numeric_limits<double>::quiet_NaN());
      const Doubles variance =
          kSkimage ? hn::IfThenElse(hn::Eq(raw, zero), nan, raw)
                   : hn::IfThenZeroElse(hn::Lt(raw, zero), hn::Div(raw, splat(1e20)));
      store(hn::IfThenElse(hn::IsNaN(variance), nan, variance),
            tile.results + (y * LbpTile::kColumns + x) * int64_t{sizeof(double)});
      columns = hn::Add(columns, splat(0.5 * kLanes));
    }
  }
}

void variances(const LbpTile& tile) {
  tile.comparison == kAsSkimage ? variances_of<true>(tile) : variances_of<false>(tile);
}

}  // namespace
}  // namespace pixlane::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pixlane::detail {

void find_variances(const LbpTile& tile) { PIXLANE_KERNEL(variances)(tile); }

}  // namespace pixlane::detail
#endif
