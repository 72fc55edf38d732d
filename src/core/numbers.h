// Small integer and floating-point helpers.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <type_traits>

namespace pixlane::detail {

inline constexpr int64_t kCacheLine = 64;  ///< In bytes.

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

/// The nearest 16-bit float with the given number of fraction bits, with ties to even.
inline uint16_t half_bits(float value, int fraction_bits) {
  const int bias = (1 << (14 - fraction_bits)) - 1;
  const int infinity = (2 * bias + 1) << fraction_bits;
  if (std::isnan(value)) return static_cast<uint16_t>(infinity | 1 << (fraction_bits - 1));
  const int sign = std::signbit(value) ? 0x8000 : 0;
  const double magnitude = std::abs(value);
  if (magnitude == 0) return static_cast<uint16_t>(sign);
  if (std::isinf(magnitude)) return static_cast<uint16_t>(sign | infinity);
  const int exponent = std::max(std::ilogb(magnitude), 1 - bias);
  // A significand that rounds up to 2 carries into the exponent.
  const int64_t significand = round_even(std::scalbn(magnitude, fraction_bits - exponent));
  const int64_t bits = (int64_t{exponent + bias - 1} << fraction_bits) + significand;
  return static_cast<uint16_t>(sign | std::min<int64_t>(bits, infinity));
}

}  // namespace pixlane::detail
