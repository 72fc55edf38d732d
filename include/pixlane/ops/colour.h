// Operators that change values, and move no pixel.
#pragma once

#include "pixlane/parameters.h"

namespace pixlane {

struct Grayscale {
  Compat compat = Compat::kPillow;
  int64_t channels = 1;

  static constexpr auto signature() {
    using namespace detail;
    return Signature{
        "grayscale", Role::kFunction,
        "Convert to gray, with BT.601 weights. Alpha and bands after RGB are dropped.",
        Field{"compat", &Grayscale::compat, Use::kKeyword,
              "The library whose bytes are reproduced.",
              only(Compat::kPillow, Compat::kTorchvisionTensor, Compat::kOpencv)},
        Field{"channels", &Grayscale::channels, Use::kKeyword, "1, or 3 for three equal ones."}};
  }
  void check() const;
  void lower(detail::Chain& chain) const;
  bool operator==(const Grayscale&) const = default;
};

struct AdjustBrightness {
  double factor = 1;

  static constexpr auto signature() {
    using namespace detail;
    return Signature{"adjust_brightness", Role::kFunction,
                     "Move each value towards black or away from it.",
                     Field{"factor", &AdjustBrightness::factor, Use::kRequired,
                           "0 gives black, and 1 changes nothing."}};
  }
  void check() const;
  void lower(detail::Chain& chain) const;
  bool operator==(const AdjustBrightness&) const = default;
};

struct AdjustContrast {
  double factor = 1;

  static constexpr auto signature() {
    using namespace detail;
    return Signature{"adjust_contrast", Role::kFunction,
                     "Move each value towards the image's mean gray or away from it.",
                     Field{"factor", &AdjustContrast::factor, Use::kRequired,
                           "0 gives flat gray, and 1 changes nothing."}};
  }
  void check() const;
  void lower(detail::Chain& chain) const;
  bool operator==(const AdjustContrast&) const = default;
};

struct AdjustSaturation {
  double factor = 1;

  static constexpr auto signature() {
    using namespace detail;
    return Signature{"adjust_saturation", Role::kFunction,
                     "Move each pixel towards its own gray or away from it.",
                     Field{"factor", &AdjustSaturation::factor, Use::kRequired,
                           "0 gives gray, and 1 changes nothing."}};
  }
  void check() const;
  void lower(detail::Chain& chain) const;
  bool operator==(const AdjustSaturation&) const = default;
};

struct AdjustHue {
  double factor = 0;

  static constexpr auto signature() {
    using namespace detail;
    return Signature{
        "adjust_hue", Role::kFunction, "Turn the colour wheel.",
        Field{"factor", &AdjustHue::factor, Use::kRequired,
              "The share of a turn, from -0.5 to 0.5. Positive takes red towards green."}};
  }
  void check() const;
  void lower(detail::Chain& chain) const;
  bool operator==(const AdjustHue&) const = default;
};

struct AdjustGamma {
  double gamma = 1;

  static constexpr auto signature() {
    using namespace detail;
    return Signature{"adjust_gamma", Role::kFunction,
                     "Raise each value, as a share of white, to a power.",
                     Field{"gamma", &AdjustGamma::gamma, Use::kRequired,
                           "The power. Above 1 darkens, and below 1 lightens."}};
  }
  void check() const;
  void lower(detail::Chain& chain) const;
  bool operator==(const AdjustGamma&) const = default;
};

struct ToTensor {
  PerChannel mean = 0;
  PerChannel std = 1;
  Layout layout = Layout::kChw;
  DType dtype = DType::kFloat32;
  Compat compat = Compat::kPillow;
  bool scale = true;
  std::optional<double> factor{};

  static constexpr auto signature() {
    using namespace detail;
    return Signature{
        "to_tensor",
        Role::kFunction,
        "Scale integers to 0..1, normalise, and arrange the axes for a model.",
        Field{"mean", &ToTensor::mean, Use::kOptional, "Subtracted after scaling."},
        Field{"std", &ToTensor::std, Use::kOptional, "The divisor, after the mean is subtracted."},
        Field{"layout", &ToTensor::layout, Use::kOptional, "The order of the result's axes.",
              only(Layout::kChw, Layout::kHwc)},
        Field{"dtype", &ToTensor::dtype, Use::kOptional,
              "The result's type. uint8 only arranges the axes of a uint8 image.",
              only(DType::kFloat32, DType::kFloat16, DType::kBfloat16, DType::kUint8)},
        Field{"compat", &ToTensor::compat, Use::kKeyword,
              "The library whose order of float operations is reproduced.",
              only(Compat::kPillow, Compat::kTorchvisionTensor, Compat::kHuggingface)},
        Field{"scale", &ToTensor::scale, Use::kKeyword,
              "If false, integers keep their range, and mean and std are in that range."},
        Field{"factor", &ToTensor::factor, Use::kAddition,
              "Multiply by this in float32, instead of scaling to 0..1."}};
  }
  void check() const;
  void lower(detail::Chain& chain) const;
  bool operator==(const ToTensor&) const = default;
};

}  // namespace pixlane
