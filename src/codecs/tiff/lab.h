// CIELAB as TIFF stores it, and as version 4 of ICC encodes it.
//
// TIFF's CIELab has L in the full range, and signed a and b. With 16 bits, one unit of a or b is
// 256 in TIFF, and 257 in ICC's encoding. TIFF's ICCLab is version 2 of ICC's, which has 256 for
// all.
#pragma once

#include <algorithm>
#include <cstdint>

namespace pixlane::detail {

/// The first three of each pixel's `channels` are L, a and b.
template <class T>
void lab_from_tiff(T* values, int64_t width, int channels, bool is_signed) {
  constexpr uint32_t kSign = 1U << (8 * sizeof(T) - 1);
  const auto widen = [](uint32_t value) {
    return static_cast<T>(sizeof(T) == 1 ? value : std::min(value + (value + 128) / 256, 65535U));
  };
  for (int64_t x = 0; x < width; ++x, values += channels) {
    if (!is_signed) values[0] = widen(values[0]);
    for (int c = 1; c < 3; ++c) values[c] = widen(values[c] ^ (is_signed ? kSign : 0));
  }
}

/// Gives TIFF's CIELab.
template <class T>
void lab_to_tiff(T* values, int64_t width, int channels) {
  constexpr uint32_t kSign = 1U << (8 * sizeof(T) - 1);
  for (int64_t x = 0; x < width; ++x, values += channels) {
    for (int c = 1; c < 3; ++c) {
      const uint32_t value = values[c];
      values[c] = static_cast<T>((sizeof(T) == 1 ? value : (256 * value + 128) / 257) ^ kSign);
    }
  }
}

}  // namespace pixlane::detail
