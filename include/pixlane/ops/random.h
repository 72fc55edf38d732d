// Steps that draw their geometry anew for each sample, from torchvision's distributions.
#pragma once

#include "pixlane/ops/geometry.h"
#include "pixlane/parameters.h"

namespace pixlane {
namespace detail {

template <class Operator>
constexpr auto probability_field() {
  return Field{"p", &Operator::p, Use::kOptional, "The probability that a sample is changed."};
}

}  // namespace detail

struct RandomResizedCrop {
  Size size{};
  Range scale = {0.08, 1.0};
  Range ratio = {3.0 / 4.0, 4.0 / 3.0};
  Filter filter = Filter::kBilinear;
  Compat compat = Compat::kPillow;

  static constexpr auto signature() {
    using namespace detail;
    return Signature{"random_resized_crop",
                     Role::kRandom,
                     "Cut out a random rectangle and resize it.",
                     Field{"size", &RandomResizedCrop::size, Use::kRequired,
                           "The result's height and width, or one number for a square."},
                     Field{"scale", &RandomResizedCrop::scale, Use::kOptional,
                           "The least and greatest share of the image's area."},
                     Field{"ratio", &RandomResizedCrop::ratio, Use::kOptional,
                           "The least and greatest width over height."},
                     filter_field<RandomResizedCrop>(),
                     resize_compat_field<RandomResizedCrop>()};
  }
  void check() const;
  void lower(detail::Chain& chain) const;
  bool operator==(const RandomResizedCrop&) const = default;
};

struct RandomHorizontalFlip {
  double p = 0.5;

  static constexpr auto signature() {
    using namespace detail;
    return Signature{"random_horizontal_flip", Role::kRandom, "Swap left and right, at random.",
                     probability_field<RandomHorizontalFlip>()};
  }
  void check() const;
  void lower(detail::Chain& chain) const;
  bool operator==(const RandomHorizontalFlip&) const = default;
};

struct RandomVerticalFlip {
  double p = 0.5;

  static constexpr auto signature() {
    using namespace detail;
    return Signature{"random_vertical_flip", Role::kRandom, "Swap top and bottom, at random.",
                     probability_field<RandomVerticalFlip>()};
  }
  void check() const;
  void lower(detail::Chain& chain) const;
  bool operator==(const RandomVerticalFlip&) const = default;
};

}  // namespace pixlane
