#include <algorithm>
#include <array>

#include "codecs/png/filter.h"
#include "core/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "codecs/png/filter_cpu.cpp"
#include <hwy/foreach_target.h>

#include "core/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pixlane::detail::HWY_NAMESPACE {
namespace {

HWY_INLINE Bytes apart(Bytes a, Bytes b) { return hn::Sub(hn::Max(a, b), hn::Min(a, b)); }

/// The corner's distance from left + up - corner is the sum or the difference of the other two.
HWY_INLINE Bytes paeth(Bytes left, Bytes up, Bytes corner) {
  const auto at_most = [](Bytes a, Bytes b) HWY_ATTR { return hn::Eq(hn::Min(a, b), a); };
  const Bytes of_left = apart(up, corner);
  const Bytes of_up = apart(left, corner);
  const Bytes of_corner = hn::IfThenElse(hn::Xor(at_most(corner, up), at_most(corner, left)),
                                         apart(of_left, of_up), hn::SaturatedAdd(of_left, of_up));
  return hn::IfThenElse(at_most(of_left, hn::Min(of_up, of_corner)), left,
                        hn::IfThenElse(at_most(of_up, of_corner), up, corner));
}

template <int kFilter>
HWY_INLINE Bytes filtered(const std::byte* row, const std::byte* above, int64_t step) {
  const Bytes value = load<uint8_t>(row);
  const Bytes left = load<uint8_t>(row - step);
  const Bytes up = load<uint8_t>(above);
  if constexpr (kFilter == 0) return value;
  if constexpr (kFilter == 1) return hn::Sub(value, left);
  if constexpr (kFilter == 2) return hn::Sub(value, up);
  if constexpr (kFilter == 3) {
    const Bytes odd = hn::And(hn::Xor(left, up), splat<uint8_t>(1));
    return hn::Sub(value, hn::Sub(hn::AverageRound(left, up), odd));
  }
  return hn::Sub(value, paeth(left, up, load<uint8_t>(above - step)));
}

/// The last vector is masked, so that every instruction set chooses alike.
template <int kFilter>
uint64_t cost(const std::byte* row, const std::byte* above, int64_t bytes, int64_t step) {
  auto sum = splat<uint64_t>(0);
  const auto magnitudes = [&](int64_t i) HWY_ATTR {
    const Bytes v = filtered<kFilter>(row + i, above + i, step);
    return hn::Min(v, hn::Sub(splat<uint8_t>(0), v));
  };
  int64_t i = 0;
  for (; i + kVectorBytes <= bytes; i += kVectorBytes) {
    sum = hn::Add(sum, hn::SumsOf8(magnitudes(i)));
  }
  const auto rest = hn::FirstN(Tag<uint8_t>(), static_cast<size_t>(bytes - i));
  sum = hn::Add(sum, hn::SumsOf8(hn::IfThenElseZero(rest, magnitudes(i))));
  return hn::GetLane(hn::SumOfLanes(Tag<uint64_t>(), sum));
}

template <int kFilter>
void apply(const std::byte* row, const std::byte* above, int64_t bytes, int64_t step,
           std::byte* to) {
  for (int64_t i = 0; i < bytes; i += kVectorBytes) {
    store(filtered<kFilter>(row + i, above + i, step), to + i);
  }
}

void filter_by_best(const std::byte* row, const std::byte* above, int64_t bytes, int64_t step,
                    std::byte* to) {
  const std::array costs{cost<0>(row, above, bytes, step), cost<1>(row, above, bytes, step),
                         cost<2>(row, above, bytes, step), cost<3>(row, above, bytes, step),
                         cost<4>(row, above, bytes, step)};
  const auto best = std::ranges::min_element(costs) - costs.begin();
  constexpr std::array kFilters{apply<0>, apply<1>, apply<2>, apply<3>, apply<4>};
  *to = static_cast<std::byte>(best);
  kFilters[best](row, above, bytes, step, to + 1);
}

}  // namespace
}  // namespace pixlane::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pixlane::detail {

void filter_row(const std::byte* row, const std::byte* above, int64_t bytes, int64_t pixel_bytes,
                std::byte* to) {
  PIXLANE_KERNEL(filter_by_best)(row, above, bytes, pixel_bytes, to);
}

}  // namespace pixlane::detail
#endif
