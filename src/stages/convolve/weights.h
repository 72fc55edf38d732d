// A filter's weights in the form that kernels sum them in.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "pixlane/parameters.h"

namespace pixlane::detail {

enum class Summing : uint8_t {
  kShort,  ///< Weights and the values between passes fit int16, and sums int32.
  kWide,   ///< They fit int32, and sums are below 2^53, so that doubles hold them too.
  /// Products and sums are rounded to float32. The order is by blocks of `kBlockRows` rows of the
  /// weights, and down each column of a block in turn.
  kFloat,
  /// Floats in one pass, whose exact products are summed in that order in float64.
  kDouble,
};

/// One correlation. For integers, its result is (start + sum) >> shift.
struct Pass {
  int64_t height = 1;
  int64_t width = 1;
  std::vector<int32_t> weights{};  ///< Row by row. For floats, their bits.
  int64_t start = 0;
  int shift = 0;
  /// An odd result that drops no bits goes down by one. With a start of half a unit, that is
  /// rounding to even.
  bool ties_to_even = false;

  [[nodiscard]] int32_t at(int64_t y, int64_t x) const { return weights[y * width + x]; }
  [[nodiscard]] int64_t result(int64_t sum) const {
    sum += start;
    return (sum - (ties_to_even ? sum >> shift & 1 : 0)) >> shift;
  }
};

/// One pass; or one down the columns, and then one along the rows.
struct Convolution {
  Summing summing;
  Pass first;
  std::optional<Pass> second{};

  [[nodiscard]] Size size() const { return {first.height, (second ? *second : first).width}; }
};

/// For integer types, these two take the cheapest form that cannot be half a level from the exact
/// sum before it is rounded, and throw if there is none.
Convolution general_convolution(const Weights& kernel, DType dtype);
Convolution separable_convolution(std::span<const double> vertical,
                                  std::span<const double> horizontal, DType dtype);

struct Gaussian {
  double sigma;  ///< 0 takes it from `side`.
  int64_t side;
};

/// For uint8, with OpenCV's weights and rounding.
Convolution gaussian_convolution(const Gaussian& vertical, const Gaussian& horizontal, DType dtype);
/// With the Gaussian's own weights for every type, as in torchvision.
Convolution true_gaussian_convolution(const Gaussian& vertical, const Gaussian& horizontal,
                                      DType dtype);

}  // namespace pixlane::detail
