// Each pixel waits for the one on its left, so a vector holds one pixel, and wider instruction sets
// would gain nothing. The compiler's own vectors give SSE2 or NEON with no dispatch.
#include "io/unfilter.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

namespace pixlane::detail {
namespace {

using Bytes = uint8_t __attribute__((vector_size(16)));
using Lanes = int16_t __attribute__((vector_size(16)));
using Words = uint64_t __attribute__((vector_size(16)));

/// Eight bytes, of which those past the pixel are carried along and never used.
Lanes load(const std::byte* from) {
  uint64_t word = 0;
  std::memcpy(&word, from, sizeof(word));
  return std::bit_cast<Lanes>(__builtin_shufflevector(std::bit_cast<Bytes>(Words{word, 0}), Bytes{},
                                                      0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6,
                                                      22, 7, 23));
}

void store(Lanes pixel, std::byte* to) {
  using Half = uint8_t __attribute__((vector_size(8)));
  const Half packed = __builtin_convertvector(pixel, Half);
  std::memcpy(to, &packed, sizeof(packed));
}

/// Whichever of the three is nearest to left + up - corner, by two comparisons.
Lanes paeth(Lanes left, Lanes up, Lanes corner) {
  const Lanes threshold = (corner + corner + corner - up) - left;
  const Lanes low = left < up ? left : up;
  const Lanes high = left < up ? up : left;
  const Lanes rest = high > threshold ? corner : low;
  return threshold > low ? rest : high;
}

template <class Predict>
void add_prediction(int step, const std::byte* from, const std::byte* above, int64_t count,
                    std::byte* to, const Predict& predict) {
  Lanes left{};
  Lanes corner{};
  const auto next = [&](int64_t i) {
    const Lanes up = load(above + i);
    // Adding as bytes wraps, and leaves the upper halves zero.
    left = std::bit_cast<Lanes>(std::bit_cast<Bytes>(load(from + i)) +
                                std::bit_cast<Bytes>(predict(left, up, corner)));
    corner = up;
    return left;
  };
  int64_t i = 0;
  for (; i + 8 <= count; i += step) store(next(i), to + i);
  for (; i < count; i += step) {
    std::array<std::byte, 8> last{};
    store(next(i), last.data());
    std::copy_n(last.begin(), step, to + i);
  }
}

}  // namespace

void unfilter(RowFilter filter, int pixel_bytes, const std::byte* from, const std::byte* above,
              int64_t count, std::byte* to) {
  const auto add = [&](const auto& predict) {
    add_prediction(pixel_bytes, from, above, count, to, predict);
  };
  switch (filter) {
    case RowFilter::kNone: std::copy_n(from, count, to); break;
    case RowFilter::kLeft:
      add([](Lanes left, Lanes /*up*/, Lanes /*corner*/) { return left; });
      break;
    case RowFilter::kUp:
      std::transform(from, from + count, above, to, [](std::byte a, std::byte b) {
        return static_cast<std::byte>(std::to_integer<int>(a) + std::to_integer<int>(b));
      });
      break;
    case RowFilter::kAverage:
      add([](Lanes left, Lanes up, Lanes /*corner*/) { return (left + up) >> 1; });
      break;
    case RowFilter::kPaeth:
      add([](Lanes left, Lanes up, Lanes corner) { return paeth(left, up, corner); });
      break;
  }
}

}  // namespace pixlane::detail
