// The order of values. For floats it is -inf to -0, then 0 to inf, then every NaN.
#pragma once

#include <bit>
#include <cstdint>
#include <type_traits>

#include "stages/rank/median_job.h"

namespace pixlane::detail {

inline constexpr uint32_t kSignBit = 0x80000000;

template <class T>
uint32_t key_of(T value) {
  if constexpr (std::is_same_v<T, float>) {
    const auto bits = std::bit_cast<uint32_t>(value);
    return (bits ^ (-(bits >> 31) | kSignBit)) - kNegativeNans;
  } else {
    return value;
  }
}

template <class T>
T value_of_key(uint32_t key) {
  if constexpr (std::is_same_v<T, float>) {
    const uint32_t flipped = key + kNegativeNans;
    return std::bit_cast<float>(flipped ^ (-(~flipped >> 31) | kSignBit));
  } else {
    return static_cast<T>(key);
  }
}

}  // namespace pixlane::detail
