// From a row of each component to RGB, with the bytes of libjpeg-turbo's smooth upsampling.
//
// Halved chroma is a blend of the nearest sample and the next nearest, three to one, in each
// direction that is halved. A sample at an edge is its own neighbour.
#pragma once

#include <array>
#include <cstdint>

#include "codecs/jpeg/rules.h"

namespace pixlane::detail::jpeg {

struct ColourRow {
  bool is_ycbcr = true;
  bool halves_columns = false;
  bool halves_rows = false;
  bool is_lower = false;  ///< Whether it is the second of the two rows that share their chroma.
  int64_t width = 0;      ///< In pixels. Where columns are halved, the first pixel's is even.
  /// Whether the chroma goes on before the first pixel's, and after the last one's.
  bool has_left = false;
  bool has_right = false;
  bool repeats = false;  ///< Halved chroma is not blended at all. Only the reference does this.
  const uint8_t* luma = nullptr;
  std::array<const uint8_t*, 2> near{};  ///< Cb and Cr, at the first pixel.
  std::array<const uint8_t*, 2> far{};   ///< The same as `near`, unless rows are halved.

  [[nodiscard]] int64_t chroma_width() const { return halves_columns ? (width + 1) / 2 : width; }

  [[nodiscard]] int rounding(bool is_odd_column) const {
    return chroma_rounding(halves_columns, halves_rows, is_odd_column, is_lower);
  }
};

/// The kernel may read so many bytes past the samples that it needs, and one before them.
inline constexpr int64_t kColourOverread = 128;

inline int64_t colour_scratch_bytes(int64_t width) { return 2 * width + 8 * kColourOverread; }

void convert_row_reference(const ColourRow& row, uint8_t* rgb);

/// The CPU kernel, with the same result. `scratch` is aligned as a `Buffer` is.
void convert_row(const ColourRow& row, uint8_t* rgb, std::byte* scratch);

}  // namespace pixlane::detail::jpeg
