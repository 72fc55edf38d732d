// Prefix sums within a vector of 32-bit or 64-bit lanes, by doubling.

// Highway includes this file once for each target, so it has a toggle for a guard.
#if defined(PIXLANE_MEASURE_PREFIX_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef PIXLANE_MEASURE_PREFIX_INL_H
#undef PIXLANE_MEASURE_PREFIX_INL_H
#else
#define PIXLANE_MEASURE_PREFIX_INL_H
#endif

#include <array>

#include "core/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pixlane::detail::HWY_NAMESPACE {

/// Calls `body` with 4, 8 and 16 as constants, from a lane's size to half a vector's.
template <class T, class Body>
HWY_INLINE void for_each_doubling(const Body& body) {
  if constexpr (sizeof(T) == 4) body(std::integral_constant<int, 4>{});
  body(std::integral_constant<int, 8>{});
  if constexpr (kBlocks == 2) body(std::integral_constant<int, 16>{});
}

template <class V>
HWY_INLINE V last_lane_of_blocks(V v) {
  using T = hn::TFromV<V>;
  if constexpr (sizeof(T) == 4) {
    return as<T>(hn::Broadcast<3>(as<uint32_t>(v)));
  } else {
    return as<T>(hn::Broadcast<1>(as<uint64_t>(v)));
  }
}

/// In each span of twice `kBytes`, the right half gets the last lane of the left, and that zeros.
template <int kBytes, class V>
HWY_INLINE V end_of_left_half(V v) {
  using T = hn::TFromV<V>;
  if constexpr (kBytes == 4) {
    return as<T>(hn::ShiftLeft<32>(as<uint64_t>(v)));
  } else if constexpr (kBytes == 16) {
    return hn::ConcatLowerLower(Tag<T>(), last_lane_of_blocks(v), hn::Zero(Tag<T>()));
  } else if constexpr (sizeof(T) == 8) {
    return as<T>(hn::ShiftLeftBytes<8>(Tag<uint64_t>(), as<uint64_t>(v)));
  } else {
    alignas(16) static constexpr std::array<int8_t, 16> kOrder{-1, -1, -1, -1, -1, -1, -1, -1,
                                                               4,  5,  6,  7,  4,  5,  6,  7};
    return as<T>(shuffle(as<uint8_t>(v), load_repeated(kOrder.data())));
  }
}

/// In every lane.
template <class V>
HWY_INLINE V last_lane(V v) {
  const V ends = last_lane_of_blocks(v);
  if constexpr (kBlocks == 1) return ends;
  return hn::ConcatUpperUpper(Tag<hn::TFromV<V>>(), ends, ends);
}

}  // namespace pixlane::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
