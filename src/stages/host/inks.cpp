#include "stages/host/inks.h"

#include <algorithm>
#include <limits>

namespace pixlane::detail {

void InkStage::map_row(const std::byte* in, int64_t width, std::byte* out) const {
  const int channels = input().channels;
  const auto convert = [&]<class T>(T) {
    constexpr uint32_t kWhite = std::numeric_limits<T>::max();
    const auto* from = reinterpret_cast<const T*>(in);
    auto* to = reinterpret_cast<T*>(out);
    for (int64_t x = 0; x < width; ++x, from += channels) {
      for (int c = 0; c < 3; ++c) {
        *to++ = static_cast<T>(((kWhite - from[c]) * (kWhite - from[3]) + kWhite / 2) / kWhite);
      }
      to = std::copy(from + 4, from + channels, to);
    }
  };
  input().dtype == DType::kUint8 ? convert(uint8_t{}) : convert(uint16_t{});
}

}  // namespace pixlane::detail
