// Undoing the differences that PNG stores in place of pixels.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace pixlane::detail {

/// By their codes in a file.
enum class RowFilter : uint8_t { kNone, kLeft, kUp, kAverage, kPaeth };

/// How far past their rows these may read, and `unfilter_two` may write.
inline constexpr int64_t kUnfilterSlack = 8;

/// Writes `count` bytes, of whole pixels, to `to`, which must not overlap the others. `above` is
/// the previous result, or zeros. `pixel_bytes` is 1, 2, 3, 4, 6 or 8.
void unfilter(RowFilter filter, int pixel_bytes, const std::byte* from, const std::byte* above,
              int64_t count, std::byte* to);

/// The same for two rows of Paeth's filter, in little more than the time of one. `pixel_bytes` is
/// at most 4.
void unfilter_two(int pixel_bytes, const std::array<const std::byte*, 2>& from,
                  const std::byte* above, int64_t count, const std::array<std::byte*, 2>& to);

}  // namespace pixlane::detail
