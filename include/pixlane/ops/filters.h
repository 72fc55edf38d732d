// Operators that make each pixel from a window around it. Channels are filtered separately,
// except that the blurs weight them by alpha.
#pragma once

#include "pixlane/ops/geometry.h"
#include "pixlane/parameters.h"

namespace pixlane {

struct Filter2D {
  Weights kernel;
  Border border = Border::kReflect101;

  static constexpr auto signature() {
    using namespace detail;
    return Signature{
        "filter2d", Role::kFunction, "Correlate with a kernel.",
        Field{"kernel", &Filter2D::kernel, Use::kRequired,
              "Rows of weights. The one at (rows // 2, columns // 2) lies on the pixel."},
        Field{"border", &Filter2D::border, Use::kOptional,
              "What lies outside the image. constant is 0."}};
  }
  void check() const;
  void lower(detail::Chain& chain) const;
  bool operator==(const Filter2D&) const = default;
};

struct SeparableFilter {
  Weights horizontal{};
  Weights vertical{};
  Border border = Border::kReflect101;

  static constexpr auto signature() {
    using namespace detail;
    return Signature{
        "separable_filter",
        Role::kFunction,
        "Correlate along the rows and down the columns, rounding once.",
        Field{"horizontal", &SeparableFilter::horizontal, Use::kOptional,
              "The weights along a row, from left to right."},
        Field{"vertical", &SeparableFilter::vertical, Use::kOptional, "The weights down a column."},
        Field{"border", &SeparableFilter::border, Use::kOptional,
              "What lies outside the image. constant is 0."}};
  }
  void check() const;
  void lower(detail::Chain& chain) const;
  bool operator==(const SeparableFilter&) const = default;
};

struct GaussianBlur {
  Numbers sigma = 1;
  std::optional<Size> size{};
  Border border = Border::kReflect101;
  std::optional<bool> alpha{};
  Compat compat = Compat::kOpencv;

  static constexpr auto signature() {
    using namespace detail;
    return Signature{
        "gaussian_blur",
        Role::kFunction,
        "Blur with a Gaussian.",
        Field{"sigma", &GaussianBlur::sigma, Use::kRequired,
              "The standard deviation in pixels, or the vertical and the horizontal one. 0 takes "
              "it from size, as OpenCV does.",
              only(1, 2)},
        Field{"size", &GaussianBlur::size, Use::kOptional,
              "The window's odd sides. None reaches 3 sigma for uint8, and 4 for other types."},
        Field{"border", &GaussianBlur::border, Use::kKeyword,
              "What lies outside the image. constant is 0."},
        alpha_field<GaussianBlur>(),
        Field{"compat", &GaussianBlur::compat, Use::kAddition,
              "The library whose bytes are reproduced. pillow takes uint8, and has no size and a "
              "border of its own. Only opencv weights by alpha unasked.",
              only(Compat::kPillow, Compat::kTorchvisionTensor, Compat::kOpencv)}}
        .with(kAverages);
  }
  void check() const;
  void lower(detail::Chain& chain) const;
  bool operator==(const GaussianBlur&) const = default;
};

struct BoxBlur {
  Size size = 3;
  Border border = Border::kReflect101;
  std::optional<bool> alpha{};

  static constexpr auto signature() {
    using namespace detail;
    return Signature{"box_blur",
                     Role::kFunction,
                     "Take the mean of a window.",
                     Field{"size", &BoxBlur::size, Use::kRequired,
                           "The window. An even side reaches one pixel further up or left."},
                     Field{"border", &BoxBlur::border, Use::kKeyword,
                           "What lies outside the image. constant is 0."},
                     alpha_field<BoxBlur>()}
        .with(kAverages);
  }
  void check() const;
  void lower(detail::Chain& chain) const;
  bool operator==(const BoxBlur&) const = default;
};

}  // namespace pixlane
