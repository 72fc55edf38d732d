// Local binary patterns. Each pixel is compared with samples on a circle around it.
#pragma once

#include <vector>

#include "pixlane/parameters.h"

namespace pixlane {

enum class LbpMethod : uint8_t { kDefault, kRor, kUniform, kNriUniform, kVar };

/// What becomes of a histogram's counts: their shares, the square roots of those, or nothing.
enum class Norm : uint8_t { kL1, kHellinger, kNone };

namespace detail {
template <>
inline constexpr auto kWords<LbpMethod> =
    std::to_array<std::string_view>({"default", "ror", "uniform", "nri_uniform", "var"});
template <>
inline constexpr auto kWords<Norm> = std::to_array<std::string_view>({"l1", "hellinger", "none"});

template <class Operator>
constexpr auto lbp_compat_field() {
  return Field{"compat", &Operator::compat, Use::kKeyword,
               "The first settles ties without rounding, and repeats the edge. The second is "
               "scikit-image's, which has zeros outside.",
               only(Compat::kExact, Compat::kSkimage)};
}
}  // namespace detail

struct Lbp {
  int64_t points = 8;
  double radius = 1;
  LbpMethod method = LbpMethod::kDefault;
  Compat compat = Compat::kExact;

  static constexpr auto signature() {
    using namespace detail;
    return Signature{
        "lbp",
        Role::kFunction,
        "Give each pixel the code of its local binary pattern.",
        Field{"points", &Lbp::points, Use::kOptional, "The samples on the circle, from 4 to 32."},
        Field{"radius", &Lbp::radius, Use::kOptional, "Of the circle, in pixels."},
        Field{"method", &Lbp::method, Use::kOptional,
              "The pattern itself; its least rotation; the length of its one run of ones; that "
              "run's length and place; or the samples' variance."},
        lbp_compat_field<Lbp>()}
        .with(kReadsNative | kMakesCodes);
  }
  void check() const;
  void lower(detail::Chain& chain) const;
  bool operator==(const Lbp&) const = default;
};

struct LbpHistogram {
  std::vector<LbpScale> scales{{8, 1}};
  LbpMethod method = LbpMethod::kUniform;
  Size grid{1, 1};
  Norm norm = Norm::kL1;
  Compat compat = Compat::kExact;

  static constexpr auto signature() {
    using namespace detail;
    return Signature{
        "lbp_histogram",
        Role::kMeasure,
        "Describe the texture by one vector, of the histograms of its local binary patterns.",
        Field{"scales", &LbpHistogram::scales, Use::kOptional,
              "The points and the radius of each circle."},
        Field{"method", &LbpHistogram::method, Use::kOptional,
              "As for lbp. The first two take up to 16 points.",
              only(LbpMethod::kDefault, LbpMethod::kRor, LbpMethod::kUniform,
                   LbpMethod::kNriUniform)},
        Field{"grid", &LbpHistogram::grid, Use::kOptional,
              "The rows and columns of cells. Each has a histogram for each scale."},
        Field{"norm", &LbpHistogram::norm, Use::kOptional,
              "Each histogram holds shares, their square roots, or counts."},
        lbp_compat_field<LbpHistogram>()};
  }
  void check() const;
  void lower(detail::Chain& chain) const;
  bool operator==(const LbpHistogram&) const = default;
};

}  // namespace pixlane
