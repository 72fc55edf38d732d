// What the measures' references and CPU kernels share about the types of sums.
#pragma once

#include <cmath>
#include <limits>

#include "core/views.h"

namespace pixlane::detail {

/// A result this large is stored past the caches, which it would leave before it was used. On Zen 3
/// that slowed an integral of 17 MB by a fifth, and sped up one of 50 MB by an eighth.
inline constexpr int64_t kStreamedBytes = int64_t{20} << 20;

/// Processors disagree on the bits of a NaN, so every result has the same one.
template <class Sum>
Sum with_plain_nan(Sum sum) {
  if constexpr (std::is_floating_point_v<Sum>) {
    if (std::isnan(sum)) return std::numeric_limits<Sum>::quiet_NaN();
  }
  return sum;
}

/// Calls `body` with a zero of the type that sums of `dtype` are taken in: `Float` for a float
/// type, and otherwise an unsigned one, which wraps.
template <class Float, class Body>
void with_sum_type(DType dtype, const Body& body) {
  if (dtype == DType::kFloat32 || dtype == DType::kFloat64) {
    body(Float{});
  } else if (dtype == DType::kInt64) {
    body(uint64_t{});
  } else {
    body(uint32_t{});
  }
}

}  // namespace pixlane::detail
