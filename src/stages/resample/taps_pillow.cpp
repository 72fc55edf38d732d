// Pillow's weights. The order of every floating-point operation here decides bytes.
#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <span>

#include "core/fail.h"
#include "stages/resample/taps.h"

namespace pixlane::detail {
namespace {

constexpr int kPillowBits = 22;
/// The kernels split a 22-bit weight into an int16 and a byte. The largest seen is 1.29.
constexpr double kLargestWeight = 1.99;

double sinc(double x) {
  x *= std::numbers::pi;
  return x == 0 ? 1 : std::sin(x) / x;
}

template <Filter kFilter>
double response(double x) {
  const double a = std::abs(x);
  if constexpr (kFilter == Filter::kBox) {
    return x > -0.5 && x <= 0.5 ? 1 : 0;
  } else if constexpr (kFilter == Filter::kBilinear) {
    return std::max(1 - a, 0.0);
  } else if constexpr (kFilter == Filter::kHamming) {
    if (a == 0) return 1;
    return a < 1 ? sinc(a) * (double{0.54F} + double{0.46F} * std::cos(a * std::numbers::pi)) : 0;
  } else if constexpr (kFilter == Filter::kBicubic) {
    if (a < 1) return (1.5 * a - 2.5) * a * a + 1;
    return a < 2 ? (((a - 5) * a + 8) * a - 4) * -0.5 : 0;
  } else {
    return x >= -3 && x < 3 ? sinc(x) * sinc(x / 3) : 0;
  }
}

/// Computes the normalised weights of one output at a time.
template <Filter kFilter>
class Window {
 public:
  Window(const Axis& axis, double radius)
      : source_length_(axis.source_length),
        scale_(static_cast<double>(axis.source_length) / static_cast<double>(axis.length)),
        reach_(radius * std::max(scale_, 1.0)),
        shrink_(1 / std::max(scale_, 1.0)),
        weights_(static_cast<size_t>(std::ceil(reach_)) * 2 + 1) {}

  [[nodiscard]] int64_t most_taps() const { return std::min(std::ssize(weights_), source_length_); }
  [[nodiscard]] int64_t first() const { return first_; }

  /// The greatest of the last output's weights.
  [[nodiscard]] double largest() const {
    return *std::max_element(weights_.data(), weights_.data() + count_);
  }

  std::span<const double> at(int64_t i) {
    const double centre = (static_cast<double>(i) + 0.5) * scale_;
    // NOLINTBEGIN(bugprone-incorrect-roundings): they are Pillow's.
    first_ = std::max<int64_t>(static_cast<int64_t>(centre - reach_ + 0.5), 0);
    const int64_t end = std::min(static_cast<int64_t>(centre + reach_ + 0.5), source_length_);
    // NOLINTEND(bugprone-incorrect-roundings)
    count_ = static_cast<size_t>(end - first_);
    const std::span weights(weights_.data(), count_);
    double sum = 0;
    auto position = static_cast<double>(first_);
    for (double& weight : weights) {
      weight = response<kFilter>((position - centre + 0.5) * shrink_);
      sum += weight;
      position += 1;
    }
    if (sum != 0) {
      for (double& weight : weights) weight /= sum;
    }
    return weights;
  }

 private:
  int64_t source_length_;
  double scale_;
  double reach_;
  double shrink_;
  std::vector<double> weights_;
  int64_t first_ = 0;
  size_t count_ = 0;
};

/// The same for torchvision without antialiasing. Taps past an edge are added to the edge's, and
/// the cubic is another.
class PlainWindow {
 public:
  PlainWindow(const Axis& axis, bool is_cubic)
      : last_(axis.source_length - 1),
        scale_(static_cast<double>(axis.source_length) / static_cast<double>(axis.length)),
        radius_(is_cubic ? 2 : 1) {}

  [[nodiscard]] int64_t most_taps() const { return std::min(2 * radius_, last_ + 1); }
  [[nodiscard]] int64_t first() const { return first_; }
  /// Sums that were not finished count too.
  [[nodiscard]] double largest() const { return largest_; }

  std::span<const double> at(int64_t i) {
    double centre = scale_ * (static_cast<double>(i) + 0.5) - 0.5;
    if (radius_ == 1) centre = std::max(centre, 0.0);
    const int64_t below =
        std::min(static_cast<int64_t>(std::floor(static_cast<float>(centre))), last_);
    const double fraction = std::clamp(centre - static_cast<double>(below), 0.0, 1.0);
    first_ = std::max<int64_t>(below - radius_ + 1, 0);
    weights_ = {};
    largest_ = 0;
    for (int64_t offset = 1 - radius_; offset <= radius_; ++offset) {
      double& weight = weights_[std::clamp<int64_t>(below + offset, 0, last_) - first_];
      weight += response_at(std::abs(static_cast<double>(offset) - fraction));
      largest_ = std::max(largest_, weight);
    }
    return std::span(weights_).first(std::min(below + radius_, last_) + 1 - first_);
  }

 private:
  [[nodiscard]] double response_at(double a) const {
    if (radius_ == 1) return response<Filter::kBilinear>(a);
    if (a < 1) return (1.25 * a - 2.25) * a * a + 1;
    return a < 2 ? ((-0.75 * a + 3.75) * a - 6) * a + 3 : 0;
  }

  int64_t last_;
  double scale_;
  int64_t radius_;
  std::array<double, 4> weights_{};
  int64_t first_ = 0;
  double largest_ = 0;
};

/// torchvision takes its precision from the largest weight of the whole axis, wanted or not.
template <class AnyWindow>
int torchvision_bits(AnyWindow& window, int64_t length) {
  double largest = 0;
  for (int64_t i = 0; i < length; ++i) {
    window.at(i);
    largest = std::max(largest, window.largest());
  }
  int bits = kPillowBits;
  while (std::ldexp(largest, bits) + 0.5 >= 32768) --bits;
  return bits;
}

template <class AnyWindow>
Taps taps_from(AnyWindow window, const Axis& axis, Arithmetic arithmetic) {
  Taps taps(axis.count, window.most_taps(), arithmetic);
  taps.shift =
      arithmetic == Arithmetic::kTorchvision ? torchvision_bits(window, axis.length) : kPillowBits;
  const auto one = static_cast<double>(1 << taps.shift);
  for (int64_t i = 0; i < axis.count; ++i) {
    const std::span weights = window.at(axis.first + i);
    taps.first[i] = static_cast<int32_t>(window.first());
    taps.count[i] = static_cast<int32_t>(weights.size());
    int64_t at = i * taps.stride;
    for (const double weight : weights) {
      if (arithmetic == Arithmetic::kFloat) {
        taps.real[at++] = static_cast<float>(weight);
      } else if (std::abs(weight) < kLargestWeight) {
        taps.fixed[at++] = static_cast<int32_t>(weight * one + std::copysign(0.5, weight));
      } else {
        fail<LimitError>("resize: a filter weight of {} is too large", weight);
      }
    }
  }
  taps.finish();
  return taps;
}

template <Filter kFilter>
Taps filter_taps(const Axis& axis, double radius, Arithmetic arithmetic) {
  return taps_from(Window<kFilter>(axis, radius), axis, arithmetic);
}

/// An axis whose length does not change is not filtered at all.
Taps identity_taps(const Axis& axis, Arithmetic arithmetic) {
  Taps taps(axis.count, 1, arithmetic);
  taps.shift = arithmetic == Arithmetic::kPillow ? kPillowBits : 14;
  std::ranges::generate(taps.first, [next = axis.first]() mutable { return next++; });
  std::ranges::fill(taps.count, 1);
  std::ranges::fill(taps.fixed, 1 << taps.shift);
  std::ranges::fill(taps.real, 1.0F);
  taps.finish();
  return taps;
}

}  // namespace

Taps pillow_taps(const Axis& axis, Filter filter, Arithmetic arithmetic, bool antialias) {
  if (axis.length == axis.source_length) return identity_taps(axis, arithmetic);
  if (!antialias) return taps_from(PlainWindow(axis, filter == Filter::kBicubic), axis, arithmetic);
  switch (filter) {
    case Filter::kBox: return filter_taps<Filter::kBox>(axis, 0.5, arithmetic);
    case Filter::kBilinear: return filter_taps<Filter::kBilinear>(axis, 1, arithmetic);
    case Filter::kHamming: return filter_taps<Filter::kHamming>(axis, 1, arithmetic);
    case Filter::kBicubic: return filter_taps<Filter::kBicubic>(axis, 2, arithmetic);
    default: return filter_taps<Filter::kLanczos>(axis, 3, arithmetic);
  }
}

}  // namespace pixlane::detail
