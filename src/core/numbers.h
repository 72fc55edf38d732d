// Small integer and floating-point helpers.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <type_traits>

namespace pixlane::detail {

template <class T>
constexpr T divide_up(T value, T divisor) {
  return (value + divisor - 1) / divisor;
}

template <class T>
constexpr T round_up(T value, T multiple) {
  return divide_up(value, multiple) * multiple;
}

/// The nearest integer, with ties to even.
inline int64_t round_even(double value) { return std::llrint(value); }

/// `value` clamped to the range of the integer type T.
template <class T>
constexpr T saturate(int64_t value) {
  return static_cast<T>(
      std::clamp<int64_t>(value, std::numeric_limits<T>::min(), std::numeric_limits<T>::max()));
}

/// `value` as a float, or as the nearest value of the integer type T, with ties to even.
template <class T>
T round_as(float value) {
  if constexpr (std::is_same_v<T, float>) {
    return value;
  } else {
    return saturate<T>(round_even(std::clamp(value, -0x1p31F, 0x1p31F)));
  }
}

}  // namespace pixlane::detail
