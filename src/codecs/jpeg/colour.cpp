#include "codecs/jpeg/colour.h"

#include <algorithm>

#include "core/numbers.h"

namespace pixlane::detail::jpeg {
namespace {

int chroma_at(const ColourRow& row, int c, int64_t x) {
  if (row.repeats) return row.near[c][x / 2];
  const auto column = [&](int64_t i) { return 3 * row.near[c][i] + row.far[c][i]; };
  if (!row.halves_columns) return (4 * column(x) + row.rounding(false)) >> 4;
  const bool is_odd = x % 2 == 1;
  const int64_t next = std::clamp<int64_t>(x / 2 + (is_odd ? 1 : -1), row.has_left ? -1 : 0,
                                           row.chroma_width() - (row.has_right ? 0 : 1));
  return (3 * column(x / 2) + column(next) + row.rounding(is_odd)) >> 4;
}

}  // namespace

void convert_row_reference(const ColourRow& row, uint8_t* rgb) {
  for (int64_t x = 0; x < row.width; ++x, rgb += 3) {
    const int luma = row.luma[x];
    std::array pixel{luma, chroma_at(row, 0, x), chroma_at(row, 1, x)};
    if (row.is_ycbcr) {
      // JFIF's weights, with 16 fraction bits.
      const int cb = pixel[1] - 128;
      const int cr = pixel[2] - 128;
      const auto plus = [&](int weighted) { return luma + ((weighted + (1 << 15)) >> 16); };
      pixel = {plus(91881 * cr), plus(-22554 * cb - 46802 * cr), plus(116130 * cb)};
    }
    std::ranges::transform(pixel, rgb, saturate<uint8_t>);
  }
}

}  // namespace pixlane::detail::jpeg
