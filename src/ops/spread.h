// Parameters that give a range, or how far it reaches to either side.
#pragma once

#include <span>
#include <string_view>

#include "core/fail.h"
#include "core/random.h"
#include "pixlane/parameters.h"

namespace pixlane::detail {

/// Two numbers are the range. One is its reach from `middle`, and none is no reach.
inline Range spread(std::span<const double> given, double middle = 0) {
  if (given.size() >= 2) return {given[0], given[1]};
  const double reach = given.empty() ? 0 : given[0];
  return {middle - reach, middle + reach};
}

inline void check_spread(std::string_view name, std::span<const double> given) {
  // No range is then too long for a double.
  constexpr double kLargest = 1e9;
  for (const double each : given) {
    if (each < -kLargest || each > kLargest) {
      fail("{} has {}; it must be within {} of 0", name, each, kLargest);
    }
  }
  if (given.size() == 1 && given[0] < 0) {
    fail("{} is {}; as one number it must be 0 or more", name, given[0]);
  }
  for (size_t i = 1; i < given.size(); i += 2) {
    if (given[i - 1] > given[i]) {
      fail("{} has the range ({}, {}); the smaller must come first", name, given[i - 1], given[i]);
    }
  }
}

inline double draw(const Range& range, Random& random) {
  return random.uniform(range.low, range.high);
}

}  // namespace pixlane::detail
