// The scalar reference of the colour adjustments.
#include <algorithm>
#include <cmath>

#include "core/numbers.h"
#include "stages/adjust/adjust.h"
#include "stages/adjust/rules.h"

namespace pixlane::detail {
namespace {

using Kind = Adjustment::Kind;
using Rgb = std::array<float, 3>;

template <class T>
float gray_of(const Rgb& rgb) {
  if constexpr (std::is_same_v<T, uint8_t>) {
    return std::floor((19595 * rgb[0] + 38470 * rgb[1] + 7471 * rgb[2] + 32768) / 65536);
  } else {
    return gray_of_colour(rgb.data());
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

float pivot_of(const AdjustProgram::Step& step, float mean) {
  return step.kind == Kind::kContrast ? mean : 0;
}

void adjust_byte_colour(Rgb& rgb, const AdjustProgram::Step& step, const AdjustProgram& program) {
  if (step.kind == Kind::kHue) {
    rgb = turn_bytes(rgb, static_cast<int>(step.amount));
    return;
  }
  const float pivot =
      step.kind == Kind::kSaturation ? gray_of<uint8_t>(rgb) : pivot_of(step, program.mean);
  for (float& value : rgb) {
    value = step.kind == Kind::kGamma
                ? static_cast<float>(program.table[static_cast<int>(value)])
                : std::trunc(within_white(pivot + step.amount * (value - pivot), 255));
  }
}

/// Gray is taken as three equal channels.
template <class T>
Rgb stored_colour(const ImageView& in, int64_t y, int64_t x) {
  const auto at = [&](int c) {
    return static_cast<float>(value_at<T>(in, y, x, in.shape.channels < 3 ? 0 : c));
  };
  return {at(0), at(1), at(2)};
}

template <class T>
Rgb colour_at(const ImageView& in, int64_t y, int64_t x, const AdjustProgram& program) {
  const float white = program.white;
  Rgb rgb = stored_colour<T>(in, y, x);
  for (float& value : rgb) value = within_white(value, white);
  for (const AdjustProgram::Step& step : program.steps) {
    if constexpr (std::is_same_v<T, uint8_t>) {
      adjust_byte_colour(rgb, step, program);
    } else {
      adjust_bounded(rgb.data(), static_cast<int>(step.kind), step.amount,
                     pivot_of(step, program.mean), white);
    }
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

/// Fills `out` with the colours `adjusted(y, x)`, and the alpha of `in`.
template <class T>
void fill_colours(const ImageView& in, const MutableImageView& out, const auto& adjusted) {
  const int colours = in.shape.channels < 3 ? 1 : 3;
  for (int64_t y = 0; y < out.shape.height; ++y) {
    for (int64_t x = 0; x < out.shape.width; ++x) {
      const Rgb rgb = adjusted(y, x);
      for (int c = 0; c < out.shape.channels; ++c) {
        set_value(out, y, x, c, c < colours ? static_cast<T>(rgb[c]) : value_at<T>(in, y, x, c));
      }
    }
  }
}

}  // namespace

void AdjustStage::add_range(const ImageView& rows, RangeSums& sums) const {
  const int colours = rows.shape.channels < 3 ? 1 : 3;
  const bool needs_mean = has_contrast();
  RangeSums own = sums;  // A local copy can stay in registers.
  for (int64_t y = 0; y < rows.shape.height; ++y) {
    for (int64_t x = 0; x < rows.shape.width; ++x) {
      const Rgb rgb = stored_colour<float>(rows, y, x);
      own[kOutliers] += std::ranges::count_if(rgb, is_out_of_bounds);
      if (needs_mean) add_to_unbounded_mean(rgb.data(), colours, own.data());
    }
  }
  sums = own;
}

void AdjustStage::run_unbounded(const ImageView& in, const RangeSums& sums,
                                const MutableImageView& out) const {
  const float mean = unbounded_mean(sums.data());
  fill_colours<float>(in, out, [&](int64_t y, int64_t x) {
    Rgb rgb = stored_colour<float>(in, y, x);
    if (!has_data(rgb.data())) return rgb;
    for (const AdjustProgram::Step& step : steps_) {
      adjust_unbounded(rgb.data(), static_cast<int>(step.kind), step.amount, pivot_of(step, mean));
    }
    return rgb;
  });
}

void AdjustStage::reference(const ImageView& in, const MutableImageView& out) const {
  const ImageView part = cut_view(in, {made_});
  RangeSums range{};
  if (is_float()) add_range(in, range);
  if (range[kOutliers] > 0) {
    run_unbounded(part, range, out);
    return;
  }
  with_type(in.shape.dtype, [&]<class T>(T) {
    const float mean =
        has_contrast() ? mean_of(sum_of_levels<T>(in, {before_contrast(), white_})) : 0;
    const AdjustProgram program{steps_, white_, mean, table_.data()};
    fill_colours<T>(part, out,
                    [&](int64_t y, int64_t x) { return colour_at<T>(part, y, x, program); });
  });
}

}  // namespace pixlane::detail
