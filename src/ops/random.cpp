#include "pixlane/ops/random.h"

#include <algorithm>
#include <cmath>

#include "core/numbers.h"
#include "ops/chain.h"
#include "ops/checks.h"

namespace pixlane {

using namespace detail;

namespace {

void check_positive_range(std::string_view name, const Range& range, bool zero_allowed) {
  if (range.low > range.high || range.high <= 0 || range.low < 0 ||
      (range.low == 0 && !zero_allowed)) {
    fail("{} is ({}, {}); it must be two positive numbers, the smaller first", name, range.low,
         range.high);
  }
}

void check_probability(double p) {
  if (p < 0 || p > 1) fail("p is {}; it must be from 0 to 1", p);
}

/// A side rounded to whole pixels; anything too long for an image stays too long.
int64_t side_of(double length) { return round_even(std::min(length, 2.0 * kMaxSide)); }

Rect draw_rect(const RandomResizedCrop& op, const Shape& image, Random& random) {
  constexpr int kTries = 10;
  const auto image_height = static_cast<double>(image.height);
  const auto image_width = static_cast<double>(image.width);
  for (int attempt = 0; attempt < kTries; ++attempt) {
    const double area = image_height * image_width * random.uniform(op.scale.low, op.scale.high);
    const double ratio = std::exp(random.uniform(std::log(op.ratio.low), std::log(op.ratio.high)));
    const int64_t width = side_of(std::sqrt(area * ratio));
    const int64_t height = side_of(std::sqrt(area / ratio));
    if (width < 1 || width > image.width || height < 1 || height > image.height) continue;
    const int64_t top = random.below(image.height - height + 1);
    const int64_t left = random.below(image.width - width + 1);
    return {top, left, height, width};
  }
  // The middle of the image, at the nearest ratio allowed.
  int64_t height = image.height;
  int64_t width = image.width;
  if (image_width / image_height < op.ratio.low) {
    height = std::max<int64_t>(side_of(image_width / op.ratio.low), 1);
  } else if (image_width / image_height > op.ratio.high) {
    width = std::max<int64_t>(side_of(image_height * op.ratio.high), 1);
  }
  return {(image.height - height) / 2, (image.width - width) / 2, height, width};
}

Resize resize_of(const RandomResizedCrop& op) {
  return {{op.size.height, op.size.width}, op.filter, op.compat};
}

void flip_at_random(Direction direction, double p, Chain& chain) {
  if (chain.random().uniform() < p) Flip{direction}.lower(chain);
}

}  // namespace

void RandomResizedCrop::check() const {
  check_size(size);
  resize_of(*this).check();
  check_positive_range("scale", scale, true);
  check_positive_range("ratio", ratio, false);
}

void RandomResizedCrop::lower(Chain& chain) const {
  Random random = chain.random();
  chain.cut({draw_rect(*this, chain.shape(), random)});
  resize_of(*this).lower(chain);
}

void RandomHorizontalFlip::check() const { check_probability(p); }

void RandomHorizontalFlip::lower(Chain& chain) const {
  flip_at_random(Direction::kHorizontal, p, chain);
}

void RandomVerticalFlip::check() const { check_probability(p); }

void RandomVerticalFlip::lower(Chain& chain) const {
  flip_at_random(Direction::kVertical, p, chain);
}

}  // namespace pixlane
