// Steps that draw their parameters anew for each sample, from torchvision's distributions.
#pragma once

#include "pixlane/ops/geometry.h"
#include "pixlane/ops/warp.h"
#include "pixlane/parameters.h"

namespace pixlane {
namespace detail {

template <class Operator>
constexpr auto probability_field() {
  return Field{"p", &Operator::p, Use::kOptional, "The probability that a sample is changed."};
}
template <class Operator>
constexpr auto degrees_field() {
  return Field{"degrees", &Operator::degrees, Use::kRequired,
               "The least and greatest angle, or d for -d to d.", only(1, 2)};
}
template <class Operator>
constexpr auto center_field() {
  return Field{"center", &Operator::center, Use::kOptional,
               "The x and y that stay in place. The default is the middle.", only(0, 2)};
}
template <class Operator>
constexpr auto warp_compat_field() {
  return Field{"compat", &Operator::compat, Use::kKeyword,
               "The library whose bytes are reproduced. Both warp alike.",
               only(Compat::kPillow, Compat::kPillow12)};
}

}  // namespace detail

struct RandomResizedCrop {
  Size size{};
  Range scale = {0.08, 1.0};
  Range ratio = {3.0 / 4.0, 4.0 / 3.0};
  Filter filter = Filter::kBilinear;
  Compat compat = Compat::kPillow;
  std::optional<bool> alpha{};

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
                     resize_compat_field<RandomResizedCrop>(),
                     alpha_field<RandomResizedCrop>()};
  }
  void check() const;
  void lower(detail::Chain& chain) const;
  bool operator==(const RandomResizedCrop&) const = default;
};

struct RandomCrop {
  Size size{};
  Numbers padding{};
  bool pad_if_needed = false;
  PerChannel fill = 0;
  PaddingMode padding_mode = PaddingMode::kConstant;

  static constexpr auto signature() {
    using namespace detail;
    return Signature{
        "random_crop",
        Role::kRandom,
        "Cut out a rectangle at a random place.",
        Field{"size", &RandomCrop::size, Use::kRequired,
              "Height and width, or one number for a square."},
        Field{"padding", &RandomCrop::padding, Use::kOptional,
              "Pixels to add first: one number for all sides; two for left and right, then top and "
              "bottom; or left, top, right and bottom.",
              only(0, 1, 2, 4)},
        Field{"pad_if_needed", &RandomCrop::pad_if_needed, Use::kOptional,
              "Pad an image that is still too small, by what it lacks on both sides."},
        fill_field<RandomCrop>(),
        Field{"padding_mode", &RandomCrop::padding_mode, Use::kOptional,
              "What the padding holds. symmetric repeats the edge pixel; reflect does not."}}
        .with(kKeepsValues);
  }
  void check() const;
  void lower(detail::Chain& chain) const;
  void annotate(detail::Annotation& result) const;
  bool operator==(const RandomCrop&) const = default;
};

struct RandomHorizontalFlip {
  double p = 0.5;

  static constexpr auto signature() {
    using namespace detail;
    return Signature{"random_horizontal_flip", Role::kRandom, "Swap left and right, at random.",
                     probability_field<RandomHorizontalFlip>()}
        .with(kKeepsValues);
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
                     probability_field<RandomVerticalFlip>()}
        .with(kKeepsValues);
  }
  void check() const;
  void lower(detail::Chain& chain) const;
  bool operator==(const RandomVerticalFlip&) const = default;
};

struct ColorJitter {
  Numbers brightness = 0;
  Numbers contrast = 0;
  Numbers saturation = 0;
  Numbers hue = 0;

  static constexpr auto signature() {
    using namespace detail;
    return Signature{
        "color_jitter",
        Role::kRandom,
        "Adjust the colour by random amounts, in a random order.",
        Field{"brightness", &ColorJitter::brightness, Use::kOptional,
              "The least and greatest factor, or d for 1 - d (but not below 0) to 1 + d.",
              only(0, 1, 2)},
        Field{"contrast", &ColorJitter::contrast, Use::kOptional, "Likewise.", only(0, 1, 2)},
        Field{"saturation", &ColorJitter::saturation, Use::kOptional, "Likewise.", only(0, 1, 2)},
        Field{"hue", &ColorJitter::hue, Use::kOptional,
              "The least and greatest share of a turn, or d for -d to d; within 0.5 of 0.",
              only(0, 1, 2)}};
  }
  void check() const;
  void lower(detail::Chain& chain) const;
  bool operator==(const ColorJitter&) const = default;
};

struct RandomGrayscale {
  double p = 0.1;
  Compat compat = Compat::kPillow;

  static constexpr auto signature() {
    using namespace detail;
    return Signature{
        "random_grayscale", Role::kRandom, "Convert to gray at random, keeping the channels.",
        probability_field<RandomGrayscale>(),
        Field{"compat", &RandomGrayscale::compat, Use::kKeyword,
              "The library whose bytes are reproduced. With alpha, it is always Pillow.",
              only(Compat::kPillow, Compat::kTorchvisionTensor, Compat::kOpencv)}};
  }
  void check() const;
  void lower(detail::Chain& chain) const;
  bool operator==(const RandomGrayscale&) const = default;
};

struct RandomRotation {
  Numbers degrees = 0;
  Filter filter = Filter::kNearest;
  bool expand = false;
  Numbers center{};
  PerChannel fill = 0;
  Compat compat = Compat::kPillow;
  std::optional<bool> alpha{};

  static constexpr auto signature() {
    using namespace detail;
    return Signature{"random_rotation",
                     Role::kRandom,
                     "Turn anticlockwise by a random angle.",
                     degrees_field<RandomRotation>(),
                     warp_filter_field<RandomRotation>(),
                     expand_field<RandomRotation>(),
                     center_field<RandomRotation>(),
                     fill_field<RandomRotation>(),
                     warp_compat_field<RandomRotation>(),
                     alpha_field<RandomRotation>()};
  }
  void check() const;
  void lower(detail::Chain& chain) const;
  bool operator==(const RandomRotation&) const = default;
};

struct RandomAffine {
  Numbers degrees = 0;
  Numbers translate{};
  Numbers scale{};
  Numbers shear{};
  Filter filter = Filter::kNearest;
  PerChannel fill = 0;
  Numbers center{};
  Compat compat = Compat::kPillow;
  std::optional<bool> alpha{};

  static constexpr auto signature() {
    using namespace detail;
    return Signature{
        "random_affine",
        Role::kRandom,
        "Turn clockwise, move, scale and shear by random amounts.",
        degrees_field<RandomAffine>(),
        Field{"translate", &RandomAffine::translate, Use::kOptional,
              "The greatest move each way, as shares of the width and the height.", only(0, 2)},
        Field{"scale", &RandomAffine::scale, Use::kOptional, "The least and greatest factor.",
              only(0, 2)},
        Field{"shear", &RandomAffine::shear, Use::kOptional,
              "In degrees: d for -d to d along x; the least and greatest along x; or those and the "
              "same along y.",
              only(0, 1, 2, 4)},
        warp_filter_field<RandomAffine>(),
        fill_field<RandomAffine>(),
        center_field<RandomAffine>(),
        warp_compat_field<RandomAffine>(),
        alpha_field<RandomAffine>()};
  }
  void check() const;
  void lower(detail::Chain& chain) const;
  bool operator==(const RandomAffine&) const = default;
};

struct RandomPerspective {
  double distortion_scale = 0.5;
  double p = 0.5;
  Filter filter = Filter::kBilinear;
  PerChannel fill = 0;
  Compat compat = Compat::kPillow;
  std::optional<bool> alpha{};

  static constexpr auto signature() {
    using namespace detail;
    return Signature{"random_perspective",
                     Role::kRandom,
                     "Pull the corners inwards by random amounts.",
                     Field{"distortion_scale", &RandomPerspective::distortion_scale, Use::kOptional,
                           "How far a corner may move, as a share of the way to the middle."},
                     probability_field<RandomPerspective>(),
                     warp_filter_field<RandomPerspective>(),
                     fill_field<RandomPerspective>(),
                     warp_compat_field<RandomPerspective>(),
                     alpha_field<RandomPerspective>()};
  }
  void check() const;
  void lower(detail::Chain& chain) const;
  bool operator==(const RandomPerspective&) const = default;
};

struct RandomErasing {
  double p = 0.5;
  Range scale = {0.02, 0.33};
  Range ratio = {0.3, 3.3};
  FillOrNoise value = 0;
  bool per_pixel = true;

  static constexpr auto signature() {
    using namespace detail;
    return Signature{"random_erasing",
                     Role::kRandom,
                     "Cover a random rectangle. It may follow to_tensor.",
                     probability_field<RandomErasing>(),
                     Field{"scale", &RandomErasing::scale, Use::kOptional,
                           "The least and greatest share of the image's area."},
                     Field{"ratio", &RandomErasing::ratio, Use::kOptional,
                           "The least and greatest height over width."},
                     Field{"value", &RandomErasing::value, Use::kOptional,
                           "What covers it. random is noise of mean 0 and deviation 1, which suits "
                           "normalised tensors."},
                     Field{"per_pixel", &RandomErasing::per_pixel, Use::kAddition,
                           "If false, random noise is one colour for the whole rectangle."}}
        .with(kTakesTensors);
  }
  void check() const;
  void lower(detail::Chain& chain) const;
  bool operator==(const RandomErasing&) const = default;
};

}  // namespace pixlane
