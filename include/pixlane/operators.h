// The list of operators, and the functions that run one of them at once.
#pragma once

#include <string_view>

#include "pixlane/image.h"
#include "pixlane/ops/batch.h"
#include "pixlane/ops/colour.h"
#include "pixlane/ops/decode.h"
#include "pixlane/ops/detection.h"
#include "pixlane/ops/enhance.h"
#include "pixlane/ops/filters.h"
#include "pixlane/ops/geometry.h"
#include "pixlane/ops/halftone.h"
#include "pixlane/ops/measures.h"
#include "pixlane/ops/morphology.h"
#include "pixlane/ops/nested.h"
#include "pixlane/ops/photometric.h"
#include "pixlane/ops/policies.h"
#include "pixlane/ops/random.h"
#include "pixlane/ops/rank.h"
#include "pixlane/ops/serving.h"
#include "pixlane/ops/texture.h"
#include "pixlane/ops/threshold.h"
#include "pixlane/ops/warp.h"
#include "pixlane/step.h"

namespace pixlane {

namespace detail {

Image apply(const ImageView& image, const Step& step, std::string_view device);
void apply(const ImageView& image, const Step& step, const MutableImageView& out,
           std::string_view device);

/// A function runs on `device`, or by default where `image` is. A new result lives where `image`
/// does.
template <class Operator>
struct Function {
  Image operator()(const ImageView& image, const Operator& op = {},
                   std::string_view device = {}) const {
    return detail::apply(image, op, device);
  }
  /// `out` must have the result's shape, and must not overlap `image`. It may be on any device.
  void operator()(const ImageView& image, const Operator& op, const MutableImageView& out,
                  std::string_view device = {}) const {
    detail::apply(image, op, out, device);
  }
};

}  // namespace detail

// Call these as `resize(image, {.size = 256})` or `resize(image, Resize{256}, out)`.
inline constexpr detail::Function<Resize> resize;
inline constexpr detail::Function<Crop> crop;
inline constexpr detail::Function<CenterCrop> center_crop;
inline constexpr detail::Function<Flip> flip;
inline constexpr detail::Function<Transpose> transpose;
inline constexpr detail::Function<Rot90> rot90;
inline constexpr detail::Function<Pad> pad;
inline constexpr detail::Function<Letterbox> letterbox;
inline constexpr detail::Function<Erase> erase;
inline constexpr detail::Function<Rotate> rotate;
inline constexpr detail::Function<Affine> affine;
inline constexpr detail::Function<Perspective> perspective;
inline constexpr detail::Function<Grayscale> grayscale;
inline constexpr detail::Function<AdjustBrightness> adjust_brightness;
inline constexpr detail::Function<AdjustContrast> adjust_contrast;
inline constexpr detail::Function<AdjustSaturation> adjust_saturation;
inline constexpr detail::Function<AdjustHue> adjust_hue;
inline constexpr detail::Function<AdjustGamma> adjust_gamma;
inline constexpr detail::Function<ToTensor> to_tensor;
inline constexpr detail::Function<Filter2D> filter2d;
inline constexpr detail::Function<SeparableFilter> separable_filter;
inline constexpr detail::Function<GaussianBlur> gaussian_blur;
inline constexpr detail::Function<BoxBlur> box_blur;
inline constexpr detail::Function<Median> median;
inline constexpr detail::Function<Histogram> histogram;
inline constexpr detail::Function<Equalize> equalize;
inline constexpr detail::Function<Clahe> clahe;
inline constexpr detail::Function<LocalEnhance> local_enhance;
inline constexpr detail::Function<Sharpness> sharpness;
inline constexpr detail::Function<Integral> integral;
inline constexpr detail::Function<Lbp> lbp;
inline constexpr detail::Function<LbpHistogram> lbp_histogram;
inline constexpr detail::Function<Halftone> halftone;
inline constexpr detail::Function<PrintSize> print_size;
inline constexpr detail::Function<Threshold> threshold;
inline constexpr detail::Function<Erode> erode;
inline constexpr detail::Function<Dilate> dilate;
inline constexpr detail::Function<Opening> opening;
inline constexpr detail::Function<Closing> closing;
inline constexpr detail::Function<Invert> invert;
inline constexpr detail::Function<Posterize> posterize;
inline constexpr detail::Function<Solarize> solarize;
inline constexpr detail::Function<Autocontrast> autocontrast;
inline constexpr detail::Function<AdjustSharpness> adjust_sharpness;

}  // namespace pixlane
