#include "pixlane/ops/filters.h"

#include <algorithm>
#include <cmath>

#include "core/numbers.h"
#include "ops/bands.h"
#include "ops/chain.h"
#include "ops/checks.h"
#include "ops/levels.h"
#include "pixlane/ops/photometric.h"
#include "stages/convolve/box.h"
#include "stages/convolve/convolve.h"
#include "stages/convolve/float_box.h"
#include "stages/smooth/blur.h"
#include "stages/smooth/sharpen.h"

namespace pixlane {

using namespace detail;

namespace {

/// With it, a column's sum fits 32 bits.
constexpr int64_t kLongestSide = 4095;
/// Each costs a product for every value of the image.
constexpr int64_t kMostWeights = 1 << 16;
/// The square of this is still a float32.
constexpr double kLargestWeight = 1e18;
/// Up to this many, a float32 box is quicker as a separable filter.
constexpr int64_t kMostBoxWeights = 18;

void check_side(std::string_view name, int64_t side) {
  if (side > kLongestSide) {
    fail<LimitError>("{} has a side of {}; the limit is {}", name, side, kLongestSide);
  }
}

void check_window(const Size& size) {
  check_size(size);
  check_side("size", std::max(size.height, size.width));
}

void check_weights(std::string_view name, const Weights& weights) {
  const int64_t height = std::ssize(weights.rows);
  const int64_t width = height > 0 ? std::ssize(weights.rows.front()) : 0;
  check_side(name, std::max(height, width));
  if (height * width > kMostWeights) {
    fail<LimitError>("{} has {}x{} weights; the limit is {} in all", name, height, width,
                     kMostWeights);
  }
  for (const auto& row : weights.rows) {
    for (const double weight : row) {
      if (std::abs(weight) <= kLargestWeight) continue;
      fail("{} has {}; it must be within {} of 0", name, weight, kLargestWeight);
    }
  }
}

/// One row or one column as a list. None changes nothing.
std::vector<double> taps_of(std::string_view name, const Weights& weights) {
  if (weights.rows.size() > 1 && weights.rows.front().size() > 1) {
    fail("{} has {} rows and {} columns; it must be one list of weights, or else use filter2d",
         name, weights.rows.size(), weights.rows.front().size());
  }
  std::vector<double> taps;
  for (const auto& row : weights.rows) taps.insert(taps.end(), row.begin(), row.end());
  return taps.empty() ? std::vector{1.0} : taps;
}

void add_convolution(Chain& chain, const Convolution& convolution, Border border) {
  add_for_channels(chain, stage_of<ConvolveStage>(convolution, border));
}

/// For weights of any sum, which may take values out of their range.
void lower_any_weights(Chain& chain, const Convolution& convolution, Border border) {
  add_convolution(chain, convolution, border);
  clamp_to_white(chain);
  forget_stored_integers(chain);
}

/// Calls `blur(dtype)` to add the stages for an image of that type. With alpha they work on
/// premultiplied floats, in which even the faintest pixels keep their colour.
void lower_blur(Chain& chain, FunctionRef<void(DType)> blur) {
  const DType dtype = chain.shape().dtype;
  const bool weighs = chain.channels().has_alpha;
  if (weighs) premultiply(chain, DType::kFloat32);
  blur(chain.shape().dtype);
  if (weighs) unpremultiply(chain, dtype);
}

}  // namespace

void Filter2D::check() const {
  if (kernel.rows.empty()) fail("kernel is empty; it must have at least one weight");
  check_weights("kernel", kernel);
}

void Filter2D::lower(Chain& chain) const {
  lower_any_weights(chain, general_convolution(kernel, chain.shape().dtype), border);
}

void SeparableFilter::check() const {
  if (horizontal.rows.empty() && vertical.rows.empty()) fail("give horizontal, vertical or both");
  for (const auto& [name, weights] :
       {std::pair{"horizontal", &horizontal}, std::pair{"vertical", &vertical}}) {
    check_weights(name, *weights);
    taps_of(name, *weights);
  }
}

void SeparableFilter::lower(Chain& chain) const {
  lower_any_weights(chain,
                    separable_convolution(taps_of("vertical", vertical),
                                          taps_of("horizontal", horizontal), chain.shape().dtype),
                    border);
}

void GaussianBlur::check() const {
  constexpr int64_t kLargestSigma = kLongestSide / 8;
  for (const double each : sigma.values) {
    if (each < 0) fail("sigma is {}; it must be 0 or more", each);
    if (!size && each > kLargestSigma) {
      fail<LimitError>("sigma is {}; without a size, the limit is {}", each, kLargestSigma);
    }
  }
  if (compat == Compat::kPillow) {
    if (size) fail("compat 'pillow' takes no size, since Pillow's blur has no window");
    if (border != Border::kReflect101 && border != Border::kReplicate) {
      fail("compat 'pillow' always repeats the edge, but border is '{}'", word(border));
    }
    if (alpha == true) fail("compat 'pillow' cannot weight by alpha, since Pillow does not");
    if (const double most = std::ranges::max(sigma.values); most > kLargestPillowSigma) {
      fail<LimitError>("sigma is {}; with compat 'pillow', the limit is {}", most,
                       kLargestPillowSigma);
    }
  }
  if (!size) return;
  check_window(*size);
  for (const int64_t side : {size->height, size->width}) {
    if (side % 2 == 0) fail("size has a side of {}; it must be odd", side);
  }
}

void GaussianBlur::lower(Chain& chain) const {
  declare_alpha(chain, alpha);
  if (compat == Compat::kPillow) {
    check_bytes("compat 'pillow'", chain.shape());
    add_for_channels(chain, stage_of<PillowBlurStage>(box_for(sigma.values.front()),
                                                      box_for(sigma.values.back())));
    return;
  }
  const DType dtype = chain.shape().dtype;
  const auto axis = [&](double deviation, int64_t side) {
    const int64_t fitted = round_even(deviation * (dtype == DType::kUint8 ? 6 : 8) + 1) | 1;
    return Gaussian{deviation, side > 0 ? side : fitted};
  };
  const Size given = size.value_or(0);
  const Gaussian vertical = axis(sigma.values.front(), given.height);
  const Gaussian horizontal = axis(sigma.values.back(), given.width);
  const auto convolution =
      compat == Compat::kOpencv ? gaussian_convolution : true_gaussian_convolution;
  const auto blur = [&](DType blurred) {
    add_convolution(chain, convolution(vertical, horizontal, blurred), border);
  };
  compat == Compat::kOpencv || alpha == true ? lower_blur(chain, blur) : blur(dtype);
}

void AdjustSharpness::check() const { check_not_negative("factor", factor); }

void AdjustSharpness::lower(Chain& chain) const {
  check_light(chain);
  add_for_first_channels(chain, count_without_alpha(chain),
                         stage_of<SharpenStage>(factor, white_in(chain)));
  forget_stored_integers(chain);
}

void BoxBlur::check() const { check_window(size); }

void BoxBlur::lower(Chain& chain) const {
  declare_alpha(chain, alpha);
  if (size.height * size.width == 1) return;
  const auto mean = [](int64_t side) { return std::vector(side, 1 / static_cast<double>(side)); };
  lower_blur(chain, [&](DType dtype) {
    if (dtype != DType::kFloat32) {
      add_for_channels(chain, stage_of<BoxStage>(size, border));
    } else if (size.height + size.width > kMostBoxWeights) {
      add_for_channels(chain, stage_of<FloatBoxStage>(size, border));
    } else {
      add_convolution(chain, separable_convolution(mean(size.height), mean(size.width), dtype),
                      border);
    }
  });
}

}  // namespace pixlane
