// Operators that change each pixel on its own.
#pragma once

#include "pixlane/parameters.h"

namespace pixlane {

struct Grayscale {
  Compat compat = Compat::kPillow;

  static constexpr auto signature() {
    using namespace detail;
    return Signature{"grayscale", Role::kFunction,
                     "Convert to one gray channel, with BT.601 weights. Alpha is dropped.",
                     Field{"compat", &Grayscale::compat, Use::kKeyword,
                           "The library whose bytes are reproduced.",
                           only(Compat::kPillow, Compat::kTorchvisionTensor, Compat::kOpencv)}};
  }
  void lower(detail::Chain& chain) const;
  bool operator==(const Grayscale&) const = default;
};

struct ToTensor {
  PerChannel mean = 0;
  PerChannel std = 1;
  Layout layout = Layout::kChw;
  DType dtype = DType::kFloat32;
  Compat compat = Compat::kPillow;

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
              only(Compat::kPillow, Compat::kTorchvisionTensor, Compat::kHuggingface)}};
  }
  void check() const;
  void lower(detail::Chain& chain) const;
  bool operator==(const ToTensor&) const = default;
};

}  // namespace pixlane
