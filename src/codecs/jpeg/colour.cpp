#include "codecs/jpeg/colour.h"

#include <algorithm>

namespace pixlane::detail::jpeg {
namespace {

int chroma_at(const ColourRow& row, int c, int64_t x) {
  if (row.repeats) return row.near[c][x / 2];
  const auto column = [&](int64_t i) { return blend_of(row.near[c][i], row.far[c][i]); };
  if (!row.halves_columns) return (4 * column(x) + row.rounding(false)) >> 4;
  const bool is_odd = x % 2 == 1;
  const int64_t next = std::clamp<int64_t>(x / 2 + (is_odd ? 1 : -1), row.has_left ? -1 : 0,
                                           row.chroma_width() - (row.has_right ? 0 : 1));
  return (blend_of(column(x / 2), column(next)) + row.rounding(is_odd)) >> 4;
}

}  // namespace

void convert_row_reference(const ColourRow& row, uint8_t* rgb) {
  for (int64_t x = 0; x < row.width; ++x, rgb += 3) {
    const int luma = row.luma[x];
    const int cb = chroma_at(row, 0, x);
    const int cr = chroma_at(row, 1, x);
    const uint32_t pixel = row.is_ycbcr ? rgb_of_ycbcr(luma, cb, cr) : luma | cb << 8 | cr << 16;
    for (int c = 0; c < 3; ++c) rgb[c] = static_cast<uint8_t>(pixel >> 8 * c);
  }
}

}  // namespace pixlane::detail::jpeg
