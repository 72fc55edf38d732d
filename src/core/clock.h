// Measuring how long something has taken.
#pragma once

#include <chrono>

namespace pixlane::detail {

inline double seconds_since(std::chrono::steady_clock::time_point time) {
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - time).count();
}

}  // namespace pixlane::detail
