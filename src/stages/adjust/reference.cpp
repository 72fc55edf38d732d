// The scalar reference of the colour adjustments.
#include <algorithm>
#include <cmath>

#include "core/numbers.h"
#include "stages/adjust/adjust.h"
#include "stages/adjust/adjust_job.h"

namespace pixlane::detail {
namespace {

using Kind = Adjustment::Kind;
using Rgb = std::array<float, 3>;

/// NaN becomes 0.
float limited(float value, float white) { return value > 0 ? std::min(value, white) : 0; }

template <class T>
float gray_of(const Rgb& rgb) {
  if constexpr (std::is_same_v<T, uint8_t>) {
    return std::floor((19595 * rgb[0] + 38470 * rgb[1] + 7471 * rgb[2] + 32768) / 65536);
  } else {
    return 0.299F * rgb[0] + 0.587F * rgb[1] + 0.114F * rgb[2];
  }
}

/// Through Pillow's HSV, which has a byte for each of the three.
Rgb turn_bytes(const Rgb& rgb, int turn) {
  const auto [low, high] = std::ranges::minmax(rgb);
  if (low == high) return rgb;
  const auto below_high = [&, high = high, low = low](size_t c) -> double {
    return (high - rgb[c]) / (high - low);
  };
  const auto first = static_cast<size_t>(std::ranges::find(rgb, high) - rgb.begin());
  const auto sixths = static_cast<float>(2.0 * static_cast<double>(first) +
                                         below_high((first + 2) % 3) - below_high((first + 1) % 3));
  const auto turns = static_cast<float>(std::fmod(sixths / 6.0 + 1, 1));
  const int hue = (static_cast<int>(255.0 * turns) + turn) % 256;
  const auto value = static_cast<int>(high);
  const int saturation = 255 * static_cast<int>(high - low) / value;

  const auto dimmed = [&](int by) {
    const int level = (value * (65025 - saturation * by) + 32512) / 65025;
    return static_cast<float>(level);
  };
  const int sector = 6 * hue / 255;
  const int along = 6 * hue % 255;
  const std::array wheel{high, dimmed(along), dimmed(255), dimmed(255), dimmed(255 - along), high};
  return {wheel[sector % 6], wheel[(sector + 4) % 6], wheel[(sector + 2) % 6]};
}

Rgb turn_floats(const Rgb& rgb, float turn) {
  const auto [low, high] = std::ranges::minmax(rgb);
  const float range = high - low;
  const auto first = static_cast<size_t>(std::ranges::find(rgb, high) - rgb.begin());
  const float lean = (rgb[(first + 1) % 3] - rgb[(first + 2) % 3]) / (range > 0 ? range : 1);
  const float sixths = lean + 2 * static_cast<float>(first) + 6 * turn;
  Rgb turned{};
  for (size_t c = 0; c < 3; ++c) {
    // A channel is at its highest within one sixth of its own hue, and its lowest beyond two.
    const float away = std::abs(sixths - 2 * static_cast<float>(c));
    const float around = std::min(away, std::abs(away - 6));
    turned[c] = high - range * limited(around - 1, 1);
  }
  return turned;
}

template <size_t kCount>
float series(const std::array<float, kCount>& terms, float x) {
  float sum = 0;
  for (const float term : terms) sum = sum * x + term;
  return sum;
}

/// x^gamma for x in 0..1, from operations that round alike everywhere.
float power(float x, float gamma) {
  if (x < 0x1p-126F) return gamma == 0 ? 1 : 0;
  int exponent = 0;
  float mantissa = std::frexp(x, &exponent);
  if (mantissa < 0.75F) {
    mantissa *= 2;
    --exponent;
  }
  const float t = (mantissa - 1) / (mantissa + 1);
  const float log = static_cast<float>(exponent) + t * series(std::array LOG2_SERIES, t * t);
  const float wanted = std::max(gamma * log, -125.0F);
  const float whole = std::nearbyint(wanted);
  return std::ldexp(series(std::array EXP2_SERIES, wanted - whole), static_cast<int>(whole));
}

template <class T>
Rgb adjusted(Rgb rgb, const AdjustProgram::Step& step, const AdjustProgram& program, float white) {
  constexpr bool kBytes = std::is_same_v<T, uint8_t>;
  if (step.kind == Kind::kHue) {
    rgb = kBytes ? turn_bytes(rgb, static_cast<int>(step.amount)) : turn_floats(rgb, step.amount);
  } else if (step.kind == Kind::kGamma) {
    for (float& value : rgb) {
      value = kBytes ? static_cast<float>(program.table[static_cast<int>(value)])
                     : power(value / white, step.amount) * white;
    }
  } else {
    float pivot = step.kind == Kind::kContrast ? program.mean : 0;
    if (step.kind == Kind::kSaturation) pivot = gray_of<T>(rgb);
    for (float& value : rgb) value = pivot + step.amount * (value - pivot);
  }
  for (float& value : rgb) {
    value = limited(value, white);
    value = round_as<T>(kBytes ? std::trunc(value) : value);
  }
  return rgb;
}

/// Gray is taken as three equal channels.
template <class T>
Rgb colour_at(const ImageView& in, int64_t y, int64_t x, const AdjustProgram& program) {
  const float white = white_of(in.shape.dtype);
  Rgb rgb{};
  for (int c = 0; c < 3; ++c) {
    rgb[c] = limited(value_at<T>(in, y, x, in.shape.channels < 3 ? 0 : c), white);
  }
  for (const AdjustProgram::Step& step : program.steps) {
    rgb = adjusted<T>(rgb, step, program, white);
  }
  return rgb;
}

template <class T>
int64_t sum_of_levels(const ImageView& in, const AdjustProgram& program) {
  int64_t sum = 0;
  for (int64_t y = 0; y < in.shape.height; ++y) {
    for (int64_t x = 0; x < in.shape.width; ++x) {
      const Rgb rgb = colour_at<T>(in, y, x, program);
      sum += round_even((in.shape.channels < 3 ? rgb[0] : gray_of<T>(rgb)) *
                        levels_per_unit(in.shape.dtype));
    }
  }
  return sum;
}

template <class T>
void adjust_image(const ImageView& in, const MutableImageView& out, const AdjustProgram& program) {
  const int colours = in.shape.channels < 3 ? 1 : 3;
  for (int64_t y = 0; y < out.shape.height; ++y) {
    for (int64_t x = 0; x < out.shape.width; ++x) {
      const Rgb rgb = colour_at<T>(in, y, x, program);
      for (int c = 0; c < out.shape.channels; ++c) {
        set_value(out, y, x, c, c < colours ? static_cast<T>(rgb[c]) : value_at<T>(in, y, x, c));
      }
    }
  }
}

}  // namespace

void AdjustStage::reference(const ImageView& in, const MutableImageView& out) const {
  with_type(in.shape.dtype, [&]<class T>(T) {
    const float mean = surveys() ? mean_of(sum_of_levels<T>(in, {before_contrast()})) : 0;
    adjust_image<T>(cut_view(in, {made_}), out, {steps_, mean, table_.data()});
  });
}

}  // namespace pixlane::detail
