#include "stages/host/no_data.h"

#include <algorithm>
#include <cmath>

namespace pixlane::detail {

WeighDataStage::WeighDataStage(const Shape& input, double no_data)
    : HostStage(input, {input.height, input.width, 2 * input.channels, DType::kFloat32}),
      no_data_(static_cast<float>(no_data)) {}

void WeighDataStage::map_row(const std::byte* in, int64_t width, std::byte* out) const {
  const int64_t channels = input().channels;
  with_type(input().dtype, [&]<class T>(T) {
    const auto* from = reinterpret_cast<const T*>(in);
    auto* to = reinterpret_cast<float*>(out);
    for (int64_t x = 0; x < width; ++x, from += channels, to += 2 * channels) {
      for (int64_t c = 0; c < channels; ++c) {
        const auto value = static_cast<float>(from[c]);
        const bool is_data = value != no_data_ && !std::isnan(value);
        to[c] = is_data ? value : 0;
        to[channels + c] = is_data ? 1 : 0;
      }
    }
  });
}

void UnweighDataStage::map_row(const std::byte* in, int64_t width, std::byte* out) const {
  const int64_t channels = output().channels;
  const auto least = static_cast<float>(range_ ? (*range_)[0] : 0);
  const auto most = static_cast<float>(range_ ? (*range_)[1] : 0);
  with_type(output().dtype, [&]<class T>(T) {
    const auto value_of = [&](float sum, float weight) {
      if (weight < 0.5F) return no_data_;
      if (!range_) return sum / weight;
      const float whole = std::clamp(std::nearbyint(sum / weight), least, most);
      if (whole != no_data_) return whole;
      // Data must not turn into the value that means there is none.
      return whole == least || (whole < most && sum / weight >= whole) ? whole + 1 : whole - 1;
    };
    const auto* from = reinterpret_cast<const float*>(in);
    auto* to = reinterpret_cast<T*>(out);
    for (int64_t x = 0; x < width; ++x, from += 2 * channels, to += channels) {
      for (int64_t c = 0; c < channels; ++c) {
        to[c] = static_cast<T>(value_of(from[c], from[channels + c]));
      }
    }
  });
}

}  // namespace pixlane::detail
