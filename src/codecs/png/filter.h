// Choosing and applying a row's filter.
#pragma once

#include <cstddef>
#include <cstdint>

namespace pixlane::detail {

/// What a row needs before it, which must be zeros, and after it, which may be anything.
inline constexpr int64_t kFilterMargin = 64;

/// Writes the filter's number and then the filtered bytes, and may write a margin past those. It
/// takes the filter whose differences have the least sum of magnitudes, as libpng does.
void filter_row(const std::byte* row, const std::byte* above, int64_t bytes, int64_t pixel_bytes,
                std::byte* to);

}  // namespace pixlane::detail
