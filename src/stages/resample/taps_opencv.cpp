// OpenCV's weights. The type and order of every floating-point operation here decides bytes.
#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numbers>

#include "core/numbers.h"
#include "stages/resample/taps.h"

namespace pixlane::detail {
namespace {

using Weights = OpencvMethod::Weights;
using Coefficients = std::array<float, 8>;

constexpr int kBits = 11;

Coefficients cubic(float f) {
  constexpr float kA = -0.75F;
  const auto near = [](float x) { return ((kA + 2) * x - (kA + 3)) * x * x + 1; };
  const float y = f + 1;
  const float first = ((kA * y - 5 * kA) * y + 8 * kA) * y - 4 * kA;
  return {first, near(f), near(1 - f), 1 - first - near(f) - near(1 - f)};
}

/// sinc(x) sinc(x / 4). The first factor's sine is the same at every tap but for its sign, so it
/// cancels when the weights are normalised.
Coefficients lanczos(float f) {
  constexpr double kQuarter = std::numbers::pi / 4;
  Coefficients weights{};
  float sum = 0;
  for (int i = 0; i < 8; ++i) {
    const float distance = f + 3 - static_cast<float>(i);
    const double angle = distance * kQuarter;
    const double sine = std::sin((i - double{f + 3}) * kQuarter) * (i % 2 == 0 ? 1 : -1);
    weights[i] = std::abs(distance) < 1e-6F ? 1e30F : static_cast<float>(sine / (angle * angle));
    sum += weights[i];
  }
  for (float& weight : weights) weight *= 1 / sum;
  return weights;
}

/// The source pixel at or before an output's position, and how far past it that position is.
struct Place {
  int64_t pixel;
  float fraction;
};

Place place_of(int64_t i, const Axis& axis, Weights weights) {
  const double scale = opencv_scale(axis.source_length, axis.length);
  if (weights == Weights::kGrowingArea) {
    const double pixel = std::floor(static_cast<double>(i) * scale);
    const double growth =
        static_cast<double>(axis.length) / static_cast<double>(axis.source_length);
    const auto over = static_cast<float>(static_cast<double>(i + 1) - (pixel + 1) * growth);
    return {static_cast<int64_t>(pixel), over <= 0 ? 0 : over - std::floor(over)};
  }
  const auto x = static_cast<float>((static_cast<double>(i) + 0.5) * scale - 0.5);
  return {static_cast<int64_t>(std::floor(x)), x - std::floor(x)};
}

/// Filters of a fixed width. Taps outside the image join the one at its edge.
Taps interpolating_taps(const Axis& axis, const OpencvMethod& method, bool vertical) {
  int64_t width = 2;
  if (method.weights == Weights::kCubic) width = 4;
  if (method.weights == Weights::kLanczos) width = 8;
  const bool keeps_both = vertical && method.arithmetic == Arithmetic::kOpencvLinear;
  const auto inside = [&](int64_t j) { return std::clamp<int64_t>(j, 0, axis.source_length - 1); };
  Taps taps(axis.count, width, method.arithmetic);
  taps.shift = kBits;
  for (int64_t i = 0; i < axis.count; ++i) {
    auto [pixel, f] = place_of(axis.first + i, axis, method.weights);
    if (width == 2 && !vertical && (pixel < 0 || pixel >= axis.source_length - 1)) f = 0;
    Coefficients weights{1 - f, f};
    if (width > 2) weights = width == 4 ? cubic(f) : lanczos(f);
    const int64_t start = pixel + 1 - width / 2;
    taps.first[i] = static_cast<int32_t>(inside(start));
    taps.count[i] = static_cast<int32_t>(inside(start + width - 1) - inside(start) + 1);
    for (int64_t k = 0; k < width; ++k) {
      const int64_t at = i * width + (keeps_both ? k : inside(start + k) - inside(start));
      if (method.arithmetic == Arithmetic::kFloat) {
        taps.real[at] += weights[k];
      } else {
        taps.fixed[at] += static_cast<int32_t>(round_even(weights[k] * (1 << kBits)));
      }
    }
  }
  return taps;
}

/// Each source pixel counts by how much of it the output covers.
Taps area_taps(const Axis& axis) {
  constexpr double kSliver = 1e-3;
  const double scale = opencv_scale(axis.source_length, axis.length);
  const auto length = static_cast<double>(axis.source_length);
  Taps taps(axis.count, static_cast<int64_t>(scale) + 2, Arithmetic::kFloat);
  for (int64_t i = 0; i < axis.count; ++i) {
    const double begin = static_cast<double>(axis.first + i) * scale;
    const double end = begin + scale;
    const double covered = std::min(scale, length - begin);
    const double high = std::min(std::floor(end), length - 1);
    const double low = std::min(std::ceil(begin), high);
    const auto add = [&](double share) {
      taps.real[i * taps.stride + taps.count[i]++] = static_cast<float>(share / covered);
    };
    if (low - begin > kSliver) add(low - begin);
    taps.first[i] = static_cast<int32_t>(low) - taps.count[i];
    for (auto whole = static_cast<int64_t>(high - low); whole > 0; --whole) add(1);
    if (end - high > kSliver) add(std::min({end - high, 1.0, covered}));
  }
  return taps;
}

Taps box_taps(const Axis& axis) {
  const int64_t side = axis.source_length / axis.length;
  Taps taps(axis.count, side, Arithmetic::kOpencvBox);
  for (int64_t i = 0; i < axis.count; ++i) {
    taps.first[i] = static_cast<int32_t>((axis.first + i) * side);
  }
  std::ranges::fill(taps.count, static_cast<int32_t>(side));
  std::ranges::fill(taps.fixed, 1);
  return taps;
}

}  // namespace

OpencvMethod OpencvMethod::choose(const Shape& input, int64_t height, int64_t width,
                                  Filter filter) {
  const bool bytes = input.dtype == DType::kUint8;
  const auto method = [&](Weights weights, Arithmetic on_bytes) {
    return OpencvMethod{weights, bytes ? on_bytes : Arithmetic::kFloat};
  };
  if (filter == Filter::kBicubic) return method(Weights::kCubic, Arithmetic::kOpencvInteger);
  if (filter == Filter::kLanczos) return method(Weights::kLanczos, Arithmetic::kOpencvInteger);

  // OpenCV halves by area whichever filter is asked for. Except for two channels, that gives the
  // same bytes as its linear filter, which is quicker here.
  const bool halves = input.height == 2 * height && input.width == 2 * width;
  if (halves ? input.channels != 2 : filter == Filter::kBilinear) {
    return method(Weights::kLinear, Arithmetic::kOpencvLinear);
  }
  const double down = opencv_scale(input.height, height);
  const double across = opencv_scale(input.width, width);
  if (down < 1 || across < 1) return method(Weights::kGrowingArea, Arithmetic::kOpencvLinear);
  const auto is_whole = [](double scale) {
    return std::abs(scale - std::round(scale)) < std::numeric_limits<double>::epsilon();
  };
  // Past this area OpenCV's own sum overflows, so there are no bytes to reproduce.
  const bool sum_fits = down * across * 255 <= std::numeric_limits<int32_t>::max();
  if (bytes && is_whole(down) && is_whole(across) && sum_fits) {
    return {Weights::kBox, Arithmetic::kOpencvBox};
  }
  return {Weights::kArea, Arithmetic::kFloat};
}

Taps opencv_taps(const Axis& axis, const OpencvMethod& method, bool vertical) {
  Taps taps;
  switch (method.weights) {
    case Weights::kArea: taps = area_taps(axis); break;
    case Weights::kBox: taps = box_taps(axis); break;
    default: taps = interpolating_taps(axis, method, vertical);
  }
  taps.finish();
  return taps;
}

}  // namespace pixlane::detail
