// Each pixel waits for the one on its left, so a vector holds one pixel of a row, and wider
// instruction sets would gain nothing. The compiler's own vectors give SSE2 or NEON with no
// dispatch.
#include "codecs/png/unfilter.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

namespace pixlane::detail {
namespace {

using Bytes = uint8_t __attribute__((vector_size(16)));
using Lanes = int16_t __attribute__((vector_size(16)));
using Words = uint64_t __attribute__((vector_size(16)));

Lanes widened(Bytes bytes) {
  return std::bit_cast<Lanes>(__builtin_shufflevector(bytes, Bytes{}, 0, 16, 1, 17, 2, 18, 3, 19, 4,
                                                      20, 5, 21, 6, 22, 7, 23));
}

/// Eight bytes, of which those past the pixel are carried along and never used.
Lanes load(const std::byte* from) {
  uint64_t word = 0;
  std::memcpy(&word, from, sizeof(word));
  return widened(std::bit_cast<Bytes>(Words{word, 0}));
}

/// Adding as bytes wraps, and leaves the upper halves zero.
Lanes wrapping_sum(Lanes a, Lanes b) {
  return std::bit_cast<Lanes>(std::bit_cast<Bytes>(a) + std::bit_cast<Bytes>(b));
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
    left = wrapping_sum(load(from + i), predict(left, up, corner));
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

void unfilter_two(int pixel_bytes, const std::array<const std::byte*, 2>& from,
                  const std::byte* above, int64_t count, const std::array<std::byte*, 2>& to) {
  using Quads = uint32_t __attribute__((vector_size(16)));
  const auto quad = [](const std::byte* at) {
    uint32_t word = 0;
    std::memcpy(&word, at, sizeof(word));
    return Quads{word};
  };
  const auto pair = [](Lanes first, Lanes second) {
    return __builtin_shufflevector(first, second, 0, 1, 2, 3, 8, 9, 10, 11);
  };
  const auto [first, second] = from;
  const auto [to_first, to_second] = to;
  // The upper lanes are the second row, a pixel behind. What is above it has just been made.
  Lanes corner = pair(load(above), Lanes{});
  Lanes left = pair(wrapping_sum(load(first), corner), Lanes{});
  store(left, to_first);
  for (int64_t i = pixel_bytes; i <= count; i += pixel_bytes) {
    const Lanes up = pair(load(above + i), left);
    const Quads stored =
        __builtin_shufflevector(quad(first + i), quad(second + i - pixel_bytes), 0, 4, 1, 5);
    left = wrapping_sum(widened(std::bit_cast<Bytes>(stored)), paeth(left, up, corner));
    corner = up;
    std::array<std::byte, 8> both{};
    store(left, both.data());
    std::memcpy(to_first + i, both.data(), 4);
    std::memcpy(to_second + i - pixel_bytes, &both[4], 4);
  }
}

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
