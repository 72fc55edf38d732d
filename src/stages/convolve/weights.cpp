#include "stages/convolve/weights.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <numeric>

#include "core/fail.h"
#include "core/numbers.h"
#include "core/views.h"

namespace pixlane::detail {
namespace {

using Reals = std::span<const double>;

/// In levels. Rounding adds another half.
constexpr double kMostError = 0.49;
/// From here on, two passes were faster than one.
constexpr int64_t kFewestToSeparate = 49;
/// Beyond this the Fourier transform is quicker, and it cannot follow the roundings of float32.
constexpr int64_t kMostSummedInFloats = 400;
constexpr size_t kMostToJoin = 4096;

/// What keeps one way of summing from overflowing.
struct Limits {
  Summing summing;
  double weight;
  double between;  ///< The size of a value between the passes.
  double sum;      ///< Without the start, which is half a unit.
  int shift;
};
constexpr std::array kLimits{Limits{Summing::kShort, 0x7FFF, 0x7FFF, 0x1.8p30 - 1, 30},
                             Limits{Summing::kWide, 0x7FFFFFFF, 0x1p25, 0x1p53 - 1, 52}};

double total_size(const auto& weights) {
  double total = 0;
  for (const double weight : weights) total += std::abs(weight);
  return total;
}

/// Weights times 2^exponent, rounded.
struct Fixed {
  std::vector<int32_t> weights;
  int exponent;

  [[nodiscard]] double real(size_t i) const { return std::ldexp(weights[i], -exponent); }
};

/// The finest that suits `limits` for values up to `largest`.
Fixed fixed_of(Reals reals, const Limits& limits, double largest, int most_exponent) {
  double greatest = 0;
  for (const double weight : reals) greatest = std::max(greatest, std::abs(weight));
  // Rounding adds up to a half to each.
  const double room = limits.sum / largest - static_cast<double>(reals.size()) / 2;
  const double scale = std::min(limits.weight / greatest, room / total_size(reals));
  Fixed fixed{{}, std::min(std::ilogb(scale), most_exponent)};
  for (const double weight : reals) {
    fixed.weights.push_back(static_cast<int32_t>(round_even(std::ldexp(weight, fixed.exponent))));
  }
  return fixed;
}

/// How far a sum of values from 0 to `white` can be off, given each weight's error.
double worst_error(size_t count, double white, const auto& error_of) {
  double above = 0;
  double below = 0;
  for (size_t i = 0; i < count; ++i) {
    const double error = error_of(i);
    (error > 0 ? above : below) += std::abs(error);
  }
  return white * std::max(above, below);
}

Pass rounded_pass(int64_t height, int64_t width, std::vector<int32_t> weights, int shift) {
  return {height, width, std::move(weights), int64_t{1} << (shift - 1), shift, true};
}

Pass float_pass(int64_t height, int64_t width, Reals reals) {
  Pass pass{height, width};
  for (const double weight : reals) {
    pass.weights.push_back(std::bit_cast<int32_t>(static_cast<float>(weight)));
  }
  return pass;
}

std::optional<Convolution> in_one_pass(int64_t height, Reals reals, Limits limits, double white) {
  // The CPU adds weights of different rows together.
  if (height > 1 && std::ssize(reals) > height) limits.weight = std::floor(limits.weight / 2);
  Fixed fixed = fixed_of(reals, limits, white, limits.shift);
  const double error =
      worst_error(reals.size(), white, [&](size_t i) { return fixed.real(i) - reals[i]; });
  if (fixed.exponent < 1 || error > kMostError) return std::nullopt;
  return Convolution{limits.summing, rounded_pass(height, std::ssize(reals) / height,
                                                  std::move(fixed.weights), fixed.exponent)};
}

/// `error` is what the caller has already lost.
std::optional<Convolution> in_two_passes(Reals vertical, Reals horizontal, const Limits& limits,
                                         double white, double error) {
  Fixed down = fixed_of(vertical, limits, white, 200);
  int shift = 1;
  while (std::ldexp(total_size(down.weights) * white, -shift) + 1 > limits.between) ++shift;
  const int fraction_bits = down.exponent - shift;
  Fixed along = fixed_of(horizontal, limits, limits.between, limits.shift - fraction_bits);
  if (along.exponent + fraction_bits < 1) return std::nullopt;

  const bool rounds = std::ranges::any_of(
      down.weights, [&](int64_t weight) { return weight % (int64_t{1} << shift) != 0; });
  const double between =
      worst_error(vertical.size(), white, [&](size_t i) { return down.real(i) - vertical[i]; }) +
      (rounds ? std::ldexp(0.5, -fraction_bits) : 0);
  // The values between the passes lie in a range this long, which includes 0.
  error += worst_error(horizontal.size(), white * total_size(vertical),
                       [&](size_t i) { return along.real(i) - horizontal[i]; }) +
           std::ldexp(total_size(along.weights), -along.exponent) * between;
  if (error > kMostError) return std::nullopt;
  return Convolution{limits.summing,
                     rounded_pass(std::ssize(vertical), 1, std::move(down.weights), shift),
                     rounded_pass(1, std::ssize(horizontal), std::move(along.weights),
                                  along.exponent + fraction_bits)};
}

/// The first form that `attempt(limits)` gives.
std::optional<Convolution> cheapest(DType dtype, const auto& attempt) {
  for (const Limits& limits : std::span(kLimits).subspan(dtype == DType::kUint8 ? 0 : 1)) {
    if (auto found = attempt(limits)) return found;
  }
  return std::nullopt;
}

Convolution or_refuse(std::optional<Convolution> found, DType dtype) {
  if (found) return std::move(*found);
  fail("the weights are too large for a {} result to be within one level; use a float32 image",
       word(dtype));
}

/// The kernel as its largest weight's column times its row, if that is near enough.
std::optional<Convolution> separated(int64_t height, Reals reals, DType dtype) {
  const size_t width = reals.size() / height;
  const size_t pivot =
      std::ranges::max_element(reals, {}, [](double weight) { return std::abs(weight); }) -
      reals.begin();
  if (reals[pivot] == 0) return std::nullopt;
  const Reals row = reals.subspan(pivot - pivot % width, width);
  std::vector<double> column;
  for (size_t i = pivot % width; i < reals.size(); i += width) {
    column.push_back(reals[i] / reals[pivot]);
  }
  const double white = white_of(dtype);
  const double error = worst_error(
      reals.size(), white, [&](size_t i) { return column[i / width] * row[i % width] - reals[i]; });
  return cheapest(dtype, [&](const Limits& limits) {
    return in_two_passes(column, row, limits, white, error);
  });
}

std::vector<double> gaussian_weights(const Gaussian& gaussian) {
  // OpenCV's own for small sides, in 256ths, from the outside in.
  constexpr std::array<std::array<int, 5>, 5> kSmall{
      {{256}, {64, 128}, {16, 64, 96}, {8, 28, 56, 72}, {4, 13, 30, 51, 60}}};
  const int64_t reach = gaussian.side / 2;
  const bool is_given = gaussian.sigma > 0;
  const double sigma = is_given ? gaussian.sigma : 0.15 * static_cast<double>(gaussian.side) + 0.35;
  std::vector<double> weights;
  for (int64_t x = -reach; x <= reach; ++x) {
    const double sigmas = static_cast<double>(x) / sigma;
    weights.push_back(is_given || reach >= std::ssize(kSmall) ? std::exp(-sigmas * sigmas / 2)
                                                              : kSmall[reach][reach - std::abs(x)]);
  }
  const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
  for (double& weight : weights) weight /= total;
  return weights;
}

/// Each weight's error is carried inwards, and the centre makes the sum 256.
std::vector<int32_t> in_256ths(Reals reals) {
  std::vector<int32_t> weights(reals.size());
  const size_t centre = reals.size() / 2;
  weights[centre] = 256;
  double carry = 0;
  for (size_t i = 0; i < centre; ++i) {
    carry += 256 * reals[i];
    weights[i] = weights[reals.size() - 1 - i] = static_cast<int32_t>(round_even(carry));
    carry -= weights[i];
    weights[centre] -= 2 * weights[i];
  }
  return weights;
}

}  // namespace

Convolution general_convolution(const Weights& kernel, DType dtype) {
  const int64_t height = std::ssize(kernel.rows);
  const int64_t width = std::ssize(kernel.rows.front());
  std::vector<double> reals;
  for (const auto& row : kernel.rows) reals.insert(reals.end(), row.begin(), row.end());
  if (dtype == DType::kFloat32) {
    const bool is_large = std::min(height, width) > 1 && height * width > kMostSummedInFloats;
    return {is_large ? Summing::kDouble : Summing::kFloat, float_pass(height, width, reals)};
  }
  if (width > 2 && height > 2 && height * width >= kFewestToSeparate) {
    if (auto found = separated(height, reals, dtype)) return std::move(*found);
  }
  return or_refuse(cheapest(dtype,
                            [&](const Limits& limits) {
                              return in_one_pass(height, reals, limits, white_of(dtype));
                            }),
                   dtype);
}

Convolution separable_convolution(Reals vertical, Reals horizontal, DType dtype) {
  const auto product = [&] {
    Weights kernel;
    for (const double down : vertical) {
      kernel.rows.emplace_back();
      for (const double along : horizontal) kernel.rows.back().push_back(down * along);
    }
    return kernel;
  };
  if (horizontal.size() == 1 || vertical.size() == 1) return general_convolution(product(), dtype);
  if (dtype == DType::kFloat32) {
    return {Summing::kFloat, float_pass(std::ssize(vertical), 1, vertical),
            float_pass(1, std::ssize(horizontal), horizontal)};
  }
  const double white = white_of(dtype);
  auto found = cheapest(dtype, [&](const Limits& limits) {
    return in_two_passes(vertical, horizontal, limits, white, 0);
  });
  // Large weights magnify the rounding between the passes, which one pass does not have.
  if (!found && vertical.size() * horizontal.size() <= kMostToJoin) {
    return general_convolution(product(), dtype);
  }
  return or_refuse(std::move(found), dtype);
}

Convolution true_gaussian_convolution(const Gaussian& vertical, const Gaussian& horizontal,
                                      DType dtype) {
  // Callers ask for windows far wider than the Gaussian. What lies beyond this many deviations is
  // under a fiftieth of a byte's level, or under the rounding of the other types.
  const double reach = dtype == DType::kUint8 ? 4.2 : 6;
  const auto weights = [&](Gaussian axis) {
    if (axis.sigma <= 0) axis.sigma = 0.15 * static_cast<double>(axis.side) + 0.35;
    const double needed = 2 * std::floor(reach * axis.sigma + 0.5) + 1;
    axis.side = static_cast<int64_t>(std::min(static_cast<double>(axis.side), needed));
    return gaussian_weights(axis);
  };
  return separable_convolution(weights(vertical), weights(horizontal), dtype);
}

Convolution gaussian_convolution(const Gaussian& vertical, const Gaussian& horizontal,
                                 DType dtype) {
  const std::vector<double> down = gaussian_weights(vertical);
  const std::vector<double> along = gaussian_weights(horizontal);
  if (dtype != DType::kUint8) return separable_convolution(down, along, dtype);
  // The first sums are kept whole. They fit int16 once they are lowered by 2^15.
  constexpr int64_t kLowered = 1 << 15;
  return {Summing::kShort,
          {vertical.side, 1, in_256ths(down), -kLowered},
          Pass{1, horizontal.side, in_256ths(along), 256 * kLowered + (1 << 15), 16}};
}

}  // namespace pixlane::detail
