// Augmentation policies, with the parameters and distributions of torchvision and timm.
#pragma once

#include "pixlane/ops/warp.h"
#include "pixlane/parameters.h"

namespace pixlane {

/// The data set for which the AutoAugment paper found a policy.
enum class AutoAugmentPolicy : uint8_t { kImagenet, kCifar10, kSvhn };

/// timm's operations.
enum class Augmentation : uint8_t {
  kAutoContrast,
  kEqualize,
  kInvert,
  kRotate,
  kPosterize,
  kPosterizeIncreasing,
  kPosterizeOriginal,
  kSolarize,
  kSolarizeIncreasing,
  kSolarizeAdd,
  kColor,
  kColorIncreasing,
  kContrast,
  kContrastIncreasing,
  kBrightness,
  kBrightnessIncreasing,
  kSharpness,
  kSharpnessIncreasing,
  kShearX,
  kShearY,
  kTranslateX,
  kTranslateY,
  kTranslateXRel,
  kTranslateYRel,
  kDesaturate,
  kGaussianBlur,
  kGaussianBlurRand
};

namespace detail {

template <>
inline constexpr auto kWords<AutoAugmentPolicy> =
    std::to_array<std::string_view>({"imagenet", "cifar10", "svhn"});
template <>
inline constexpr auto kWords<Augmentation> =
    std::to_array<std::string_view>({"auto_contrast",
                                     "equalize",
                                     "invert",
                                     "rotate",
                                     "posterize",
                                     "posterize_increasing",
                                     "posterize_original",
                                     "solarize",
                                     "solarize_increasing",
                                     "solarize_add",
                                     "color",
                                     "color_increasing",
                                     "contrast",
                                     "contrast_increasing",
                                     "brightness",
                                     "brightness_increasing",
                                     "sharpness",
                                     "sharpness_increasing",
                                     "shear_x",
                                     "shear_y",
                                     "translate_x",
                                     "translate_y",
                                     "translate_x_rel",
                                     "translate_y_rel",
                                     "desaturate",
                                     "gaussian_blur",
                                     "gaussian_blur_rand"});

template <class Operator>
constexpr auto magnitude_bins_field() {
  return Field{"num_magnitude_bins", &Operator::num_magnitude_bins, Use::kOptional,
               "How many strengths each operation has."};
}
template <class Operator>
constexpr auto v1_field() {
  return Field{"v1", &Operator::v1, Use::kKeyword,
               "Round the strengths as torchvision's v1 does, instead of as v2 does."};
}

}  // namespace detail

struct RandAugment {
  int64_t num_ops = 2;
  int64_t magnitude = 9;
  int64_t num_magnitude_bins = 31;
  Filter filter = Filter::kNearest;
  PerChannel fill = 0;
  bool v1 = false;

  static constexpr auto signature() {
    using namespace detail;
    return Signature{
        "rand_augment",
        Role::kRandom,
        "Run a few of 14 operations, chosen at random, at one strength.",
        Field{"num_ops", &RandAugment::num_ops, Use::kOptional, "How many operations to run."},
        Field{"magnitude", &RandAugment::magnitude, Use::kOptional,
              "The strength, from 0 to num_magnitude_bins - 1."},
        magnitude_bins_field<RandAugment>(),
        warp_filter_field<RandAugment>(),
        fill_field<RandAugment>(),
        v1_field<RandAugment>()}
        .with(kIsPolicy);
  }
  void check() const;
  void lower(detail::Chain& chain) const;
  bool operator==(const RandAugment&) const = default;
};

struct TrivialAugmentWide {
  int64_t num_magnitude_bins = 31;
  Filter filter = Filter::kNearest;
  PerChannel fill = 0;
  bool v1 = false;

  static constexpr auto signature() {
    using namespace detail;
    return Signature{"trivial_augment_wide",
                     Role::kRandom,
                     "Run one of 14 operations, at a random strength.",
                     magnitude_bins_field<TrivialAugmentWide>(),
                     warp_filter_field<TrivialAugmentWide>(),
                     fill_field<TrivialAugmentWide>(),
                     v1_field<TrivialAugmentWide>()}
        .with(kIsPolicy);
  }
  void check() const;
  void lower(detail::Chain& chain) const;
  bool operator==(const TrivialAugmentWide&) const = default;
};

struct AutoAugment {
  AutoAugmentPolicy policy = AutoAugmentPolicy::kImagenet;
  Filter filter = Filter::kNearest;
  PerChannel fill = 0;
  bool v1 = false;

  static constexpr auto signature() {
    using namespace detail;
    return Signature{"auto_augment",
                     Role::kRandom,
                     "Run one of a learned policy's 25 pairs of operations.",
                     Field{"policy", &AutoAugment::policy, Use::kOptional,
                           "The data set that the policy was learned on."},
                     warp_filter_field<AutoAugment>(),
                     fill_field<AutoAugment>(),
                     v1_field<AutoAugment>()}
        .with(kIsPolicy);
  }
  void lower(detail::Chain& chain) const;
  bool operator==(const AutoAugment&) const = default;
};

struct AugmentOp {
  Augmentation name = Augmentation::kInvert;
  double p = 0.5;
  Numbers magnitude = 10;
  double magnitude_std = 0;
  double magnitude_max = 10;
  std::optional<Filter> filter{};
  PerChannel fill = 128;
  double translate_const = 250;
  double translate_pct = 0.45;

  static constexpr auto signature() {
    using namespace detail;
    return Signature{
        "augment_op",
        Role::kRandom,
        "Run one of the operations that timm's policies are made of.",
        Field{"name", &AugmentOp::name, Use::kRequired, "The operation."},
        Field{"p", &AugmentOp::p, Use::kOptional, "The probability that a sample is changed."},
        Field{"magnitude", &AugmentOp::magnitude, Use::kOptional,
              "The strength, of which 10 is the full one; or its least and greatest value.",
              only(1, 2)},
        Field{"magnitude_std", &AugmentOp::magnitude_std, Use::kKeyword,
              "The deviation of normal noise that is added to the strength."},
        Field{"magnitude_max", &AugmentOp::magnitude_max, Use::kKeyword,
              "The greatest strength, after the noise."},
        Field{"filter", &AugmentOp::filter, Use::kKeyword,
              "The interpolation of warps. None draws bilinear or bicubic.",
              only(Filter::kNearest, Filter::kBilinear, Filter::kBicubic)},
        Field{"fill", &AugmentOp::fill, Use::kKeyword,
              "The value where a warp's result has none of the image."},
        Field{"translate_const", &AugmentOp::translate_const, Use::kKeyword,
              "The full move of translate_x and translate_y, in pixels."},
        Field{"translate_pct", &AugmentOp::translate_pct, Use::kKeyword,
              "The full move of translate_x_rel and translate_y_rel, as a share of the side."}}
        .with(kIsPolicy);
  }
  void check() const;
  void lower(detail::Chain& chain) const;
  bool operator==(const AugmentOp&) const = default;
};

struct RandomGaussianBlur {
  std::optional<Size> kernel_size{};
  Range sigma = {0.1, 2.0};
  Compat compat = Compat::kTorchvisionTensor;

  static constexpr auto signature() {
    using namespace detail;
    return Signature{
        "random_gaussian_blur",
        Role::kRandom,
        "Blur with a Gaussian of a random width.",
        Field{"kernel_size", &RandomGaussianBlur::kernel_size, Use::kOptional,
              "The window's odd side; or its width and then its height, as in torchvision."},
        Field{"sigma", &RandomGaussianBlur::sigma, Use::kOptional,
              "The least and greatest standard deviation, in pixels."},
        Field{"compat", &RandomGaussianBlur::compat, Use::kKeyword,
              "As for gaussian_blur. DINO and MoCo use pillow.",
              only(Compat::kPillow, Compat::kTorchvisionTensor, Compat::kOpencv)}}
        .with(kAverages);
  }
  void check() const;
  void lower(detail::Chain& chain) const;
  bool operator==(const RandomGaussianBlur&) const = default;
};

struct RandomPhotometricDistort {
  Range brightness = {0.875, 1.125};
  Range contrast = {0.5, 1.5};
  Range saturation = {0.5, 1.5};
  Range hue = {-0.05, 0.05};
  double p = 0.5;

  static constexpr auto signature() {
    using namespace detail;
    using Op = RandomPhotometricDistort;
    return Signature{
        "random_photometric_distort",
        Role::kRandom,
        "Adjust the colour by random amounts, and shuffle the channels, as SSD does.",
        Field{"brightness", &Op::brightness, Use::kOptional, "The least and greatest factor."},
        Field{"contrast", &Op::contrast, Use::kOptional, "Likewise."},
        Field{"saturation", &Op::saturation, Use::kOptional, "Likewise."},
        Field{"hue", &Op::hue, Use::kOptional,
              "The least and greatest share of a turn, within 0.5 of 0."},
        Field{"p", &Op::p, Use::kOptional, "The probability of each of the five changes."}};
  }
  void check() const;
  void lower(detail::Chain& chain) const;
  bool operator==(const RandomPhotometricDistort&) const = default;
};

}  // namespace pixlane
