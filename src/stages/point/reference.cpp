// The scalar references of the point stages.
#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <type_traits>

#include "core/numbers.h"
#include "stages/point/point.h"

namespace pixlane::detail {
namespace {

template <class Body>
void for_each_pixel(const Shape& shape, const Body& body) {
  for (int64_t y = 0; y < shape.height; ++y) {
    for (int64_t x = 0; x < shape.width; ++x) body(y, x);
  }
}

float float_at(const ImageView& view, int64_t y, int64_t x, int channel) {
  return with_type(view.shape.dtype, [&]<class T>(T) {
    return static_cast<float>(value_at<T>(view, y, x, channel));
  });
}

int alpha_of_bytes(AlphaStage::Action action, int value, int alpha) {
  switch (action) {
    case AlphaStage::Action::kPremultiply: return (value * alpha + 127) / 255;
    case AlphaStage::Action::kUnpremultiply:
      return alpha == 0 ? value : std::min(255 * value / alpha, 255);
    default: return ((255 - value) * (255 - alpha) + 127) / 255;
  }
}

}  // namespace

void ChannelStage::reference(const ImageView& in, const MutableImageView& out) const {
  with_type(out.shape.dtype, [&]<class T>(T) {
    for_each_pixel(out.shape, [&](int64_t y, int64_t x) {
      for (int c = 0; c < out.shape.channels; ++c) {
        const int source = sources_[static_cast<size_t>(c)];
        T value = std::numeric_limits<T>::max();
        if (source != kOpaque) {
          value = in.shape.dtype == out.shape.dtype
                      ? value_at<T>(in, y, x, source)
                      : static_cast<T>(value_at<uint16_t>(in, y, x, source) >> 8);
        }
        set_value(out, y, x, c, value);
      }
    });
  });
}

void GrayStage::reference(const ImageView& in, const MutableImageView& out) const {
  with_type(out.shape.dtype, [&]<class T>(T) {
    for_each_pixel(out.shape, [&](int64_t y, int64_t x) {
      const auto weigh = [&]<class Sum>(const std::array<Sum, 3>& weights) {
        return weights[0] * static_cast<Sum>(value_at<T>(in, y, x, 0)) +
               weights[1] * static_cast<Sum>(value_at<T>(in, y, x, 1)) +
               weights[2] * static_cast<Sum>(value_at<T>(in, y, x, 2));
      };
      const bool in_float = weights_.in_float || std::is_same_v<T, float>;
      set_value(out, y, x, 0,
                in_float ? static_cast<T>(weigh(weights_.real))
                         : static_cast<T>((weigh(weights_.fixed) + (1U << 15)) >> 16));
    });
  });
}

void AlphaStage::reference(const ImageView& in, const MutableImageView& out) const {
  const int last = in.shape.channels - 1;
  for_each_pixel(out.shape, [&](int64_t y, int64_t x) {
    const float alpha = float_at(in, y, x, last);
    for (int c = 0; c < out.shape.channels; ++c) {
      float value = float_at(in, y, x, c);
      if (c != last && in.shape.dtype == DType::kUint8 && out.shape.dtype == DType::kUint8) {
        value = static_cast<float>(
            alpha_of_bytes(action_, static_cast<int>(value), static_cast<int>(alpha)));
      } else if (c != last && action_ == Action::kPremultiply) {
        value *= alpha;
      } else if (c != last) {
        value = alpha > 0 ? value / alpha : 0;
      }
      with_type(out.shape.dtype, [&]<class T>(T) { set_value(out, y, x, c, round_as<T>(value)); });
    }
  });
}

void TensorStage::reference(const ImageView& in, const MutableImageView& out) const {
  for_each_pixel(out.shape, [&](int64_t y, int64_t x) {
    for (int c = 0; c < out.shape.channels; ++c) {
      const auto channel = static_cast<size_t>(c);
      const float pixel = float_at(in, y, x, c);
      const float scaled = formula_.divide ? pixel / formula_.factor : pixel * formula_.factor;
      const float value = (scaled - formula_.mean[channel]) / formula_.std[channel];
      if (out.shape.dtype == DType::kFloat32) {
        set_value(out, y, x, c, value);
      } else {
        set_value(out, y, x, c, half_bits(value, out.shape.dtype == DType::kFloat16 ? 10 : 7));
      }
    }
  });
}

}  // namespace pixlane::detail
