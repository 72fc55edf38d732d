// Operators that sum an image up. Their results are not images, so nothing may follow them.
#pragma once

#include <optional>
#include <string_view>

#include "pixlane/parameters.h"

namespace pixlane {

enum class SharpnessMethod : uint8_t {
  kLaplacianEnergy,
  kAbsDiff,
  kSquaredDiff,
  kLaplacianVariance,
  kRobust
};

namespace detail {
template <>
inline constexpr auto kWords<SharpnessMethod> = std::to_array<std::string_view>(
    {"laplacian_energy", "abs_diff", "squared_diff", "laplacian_variance", "robust"});
}  // namespace detail

struct Sharpness {
  SharpnessMethod method = SharpnessMethod::kLaplacianEnergy;
  std::optional<Size> grid{};

  static constexpr auto signature() {
    using namespace detail;
    return Signature{
        "sharpness", Role::kMeasure, "Score how sharp the image is, or each tile of a grid.",
        Field{"method", &Sharpness::method, Use::kOptional,
              "The first four compare each pixel with its four neighbours. The last withstands "
              "changes of contrast, and noise."},
        Field{"grid", &Sharpness::grid, Use::kOptional,
              "The rows and columns of a map of scores. None gives one number."}};
  }
  void check() const;
  void lower(detail::Chain& chain) const;
  bool operator==(const Sharpness&) const = default;
};

struct Integral {
  std::optional<DType> dtype{};

  static constexpr auto signature() {
    using namespace detail;
    return Signature{
        "integral", Role::kMeasure, "Sum all that lies above and to the left of each pixel corner.",
        Field{"dtype", &Integral::dtype, Use::kKeyword,
              "None is int64, or float64 for floats. A type that could wrap is refused.",
              only(DType::kInt32, DType::kUint32, DType::kInt64, DType::kFloat64)}};
  }
  void lower(detail::Chain& chain) const;
  bool operator==(const Integral&) const = default;
};

struct Scan {
  bool exclusive = false;

  static constexpr auto signature() {
    using namespace detail;
    return Signature{"scan", Role::kMeasure, "Take the running sums of values, in reading order.",
                     Field{"exclusive", &Scan::exclusive, Use::kOptional,
                           "Leave each value out of its own sum."}};
  }
  void lower(detail::Chain& chain) const;
  bool operator==(const Scan&) const = default;
};

/// What `sharpness` gives without a grid, as a number on the host.
double sharpness_score(const ImageView& image,
                       SharpnessMethod method = SharpnessMethod::kLaplacianEnergy,
                       std::string_view device = {});

/// `values` is a `Layout::kVector` of int32, int64 or float32, of any length, and the result is
/// like it. Integers wrap. Or it is an image, whose sums are a vector of int64 or float32.
/// `device` and `out` are as for the other functions.
Image scan(const ImageView& values, const Scan& op = {}, std::string_view device = {});
void scan(const ImageView& values, const Scan& op, const MutableImageView& out,
          std::string_view device = {});
/// For a vector. The sums start afresh wherever `heads`, a vector of uint8, is not 0.
Image scan(const ImageView& values, const ImageView& heads, const Scan& op = {},
           std::string_view device = {});
void scan(const ImageView& values, const ImageView& heads, const Scan& op,
          const MutableImageView& out, std::string_view device = {});

}  // namespace pixlane
