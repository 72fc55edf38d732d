#include "codecs/jpeg/idct.h"

#include <algorithm>

namespace pixlane::detail::jpeg {

Dequantiser::Dequantiser(const QuantisationTable& from) : table(&from) {
#pragma GCC unroll 8
  for (int column = 0; column < kBlockSide; ++column) {
#pragma GCC unroll 4
    for (int pair = 0; pair < std::ssize(kPairs); ++pair) {
      for (int i = 0; i < 2; ++i) {
        const int place = zigzag_place(kPairs[pair][i], column);
        const int shift = (i == 1) == is_swapped(column, pair) ? 0 : 16;
        weights[column][pair] |= (place == 0 ? 0 : from[place]) << shift;
        // Where this wraps, the kernel takes no coefficient but 0.
        factors[column][pair] |= (16 * from[place] & 0xFFFF) << shift;
      }
    }
  }
}

void inverse_dct_reference(const Quad& quad, const QuantisationTable& table, int64_t pitch) {
  for (int64_t i = 0; i < kQuad; ++i) {
    std::array<int, kBlockValues> values{};
    for (int at = 0; at < kBlockValues; ++at) {
      const int place = zigzag_place(at / kBlockSide, at % kBlockSide);
      values[at] = quad.blocks[i][place] * table[place];
    }
    if (!transform_block(values.data())) throw Irregular();
    for (int64_t y = 0; y < kBlockSide; ++y) {
      std::copy_n(&values[y * kBlockSide], kBlockSide, quad.samples + y * pitch + i * kBlockSide);
    }
  }
}

}  // namespace pixlane::detail::jpeg
