// The random blur, and SSD's changes of colour. The order of their draws must never change.
#include <algorithm>

#include "ops/adjust.h"
#include "ops/bands.h"
#include "ops/checks.h"
#include "ops/spread.h"
#include "pixlane/operators.h"
#include "stages/point/point.h"

namespace pixlane {

using namespace detail;

namespace {

GaussianBlur blur_of(const RandomGaussianBlur& op, double sigma) {
  GaussianBlur blur{.sigma = sigma, .size = op.kernel_size, .compat = op.compat};
  if (blur.size) std::swap(blur.size->height, blur.size->width);
  return blur;
}

}  // namespace

void RandomGaussianBlur::check() const {
  check_positive_range("sigma", sigma, false);
  blur_of(*this, sigma.high).check();
}

void RandomGaussianBlur::lower(Chain& chain) const {
  Random random = chain.random();
  blur_of(*this, draw(sigma, random)).lower(chain);
}

void RandomPhotometricDistort::check() const {
  const auto numbers = [](const Range& range) { return Numbers{range.low, range.high}; };
  ColorJitter{numbers(brightness), numbers(contrast), numbers(saturation), numbers(hue)}.check();
  check_probability(p);
}

void RandomPhotometricDistort::lower(Chain& chain) const {
  check_gray_or_colour(chain);
  Random random = chain.random();
  std::vector<Adjustment> adjustments;
  const auto perhaps = [&](Adjustment::Kind kind, const Range& range) {
    const double amount = draw(range, random);
    if (random.uniform() < p) adjustments.push_back({kind, amount});
  };
  const bool is_contrast_early = random.below(2) == 0;
  perhaps(Adjustment::Kind::kBrightness, brightness);
  if (is_contrast_early) perhaps(Adjustment::Kind::kContrast, contrast);
  perhaps(Adjustment::Kind::kSaturation, saturation);
  perhaps(Adjustment::Kind::kHue, hue);
  if (!is_contrast_early) perhaps(Adjustment::Kind::kContrast, contrast);
  lower_adjustments(std::move(adjustments), chain);
  if (random.uniform() >= p) return;
  ChannelStage::Sources sources{0, 1, 2, 3};
  std::ranges::copy(random.permutation(3), sources.begin());
  add_for_colour(chain, [&](const Shape& shape, int /*first*/) {
    return std::make_unique<ChannelStage>(shape, shape, sources);
  });
}

}  // namespace pixlane
