// The random steps that crop, flip and erase. The order of their draws must never change.
#include "pixlane/ops/random.h"

#include <algorithm>
#include <cmath>

#include "core/numbers.h"
#include "ops/chain.h"
#include "ops/checks.h"
#include "ops/fill.h"
#include "stages/copy/erase.h"

namespace pixlane {

using namespace detail;

namespace {

/// A side rounded to whole pixels; anything too long for an image stays too long.
int64_t side_of(double length) { return round_even(std::min(length, 2.0 * kMaxSide)); }

constexpr int kTries = 10;

/// A place for a rectangle of this size, which fits.
Rect place_at_random(int64_t height, int64_t width, const Shape& image, Random& random) {
  const int64_t top = random.below(image.height - height + 1);
  const int64_t left = random.below(image.width - width + 1);
  return {top, left, height, width};
}

Rect draw_rect(const RandomResizedCrop& op, const Shape& image, Random& random) {
  const auto image_height = static_cast<double>(image.height);
  const auto image_width = static_cast<double>(image.width);
  for (int attempt = 0; attempt < kTries; ++attempt) {
    const double area = image_height * image_width * random.uniform(op.scale.low, op.scale.high);
    const double ratio = std::exp(random.uniform(std::log(op.ratio.low), std::log(op.ratio.high)));
    const int64_t width = side_of(std::sqrt(area * ratio));
    const int64_t height = side_of(std::sqrt(area / ratio));
    if (width < 1 || width > image.width || height < 1 || height > image.height) continue;
    return place_at_random(height, width, image, random);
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
  return {{op.size.height, op.size.width}, op.filter, op.compat, op.alpha};
}

/// Nothing if no rectangle that is smaller than the image on both axes comes up.
std::optional<Rect> draw_rect(const RandomErasing& op, const Shape& image, Random& random) {
  for (int attempt = 0; attempt < kTries; ++attempt) {
    const double area = static_cast<double>(image.height * image.width) *
                        random.uniform(op.scale.low, op.scale.high);
    const double ratio = std::exp(random.uniform(std::log(op.ratio.low), std::log(op.ratio.high)));
    const int64_t height = side_of(std::sqrt(area * ratio));
    const int64_t width = side_of(std::sqrt(area / ratio));
    if (height < image.height && width < image.width) {
      return place_at_random(height, width, image, random);
    }
  }
  return std::nullopt;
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

void RandomCrop::check() const {
  check_size(size);
  for (const double side : padding.values) {
    if (side < 0 || side > kMaxSide || side != std::floor(side)) {
      fail("padding has {}; it must be whole numbers from 0 to {}", side, kMaxSide);
    }
  }
}

void RandomCrop::lower(Chain& chain) const {
  static_assert(static_cast<int>(PaddingMode::kSymmetric) == static_cast<int>(Border::kReflect));
  const auto pad = [&](int64_t left, int64_t top, int64_t right, int64_t bottom) {
    if (left + top + right + bottom == 0) return;
    Pad{top, bottom, left, right, static_cast<Border>(padding_mode), fill}.lower(chain);
  };
  if (!padding.values.empty()) {
    const auto side = [&](size_t i) {
      return static_cast<int64_t>(padding.values[i % padding.values.size()]);
    };
    pad(side(0), side(1), side(2), side(3));
  }
  const int64_t rows_short = std::max<int64_t>(size.height - chain.shape().height, 0);
  const int64_t columns_short = std::max<int64_t>(size.width - chain.shape().width, 0);
  if (!pad_if_needed && rows_short + columns_short > 0) {
    fail("size is {}x{}, but the image is only {}x{}; set pad_if_needed to pad it", size.height,
         size.width, chain.shape().height, chain.shape().width);
  }
  pad(columns_short, rows_short, columns_short, rows_short);
  Random random = chain.random();
  chain.cut({place_at_random(size.height, size.width, chain.shape(), random)});
}

void RandomHorizontalFlip::check() const { check_probability(p); }

void RandomHorizontalFlip::lower(Chain& chain) const {
  flip_at_random(Direction::kHorizontal, p, chain);
}

void RandomVerticalFlip::check() const { check_probability(p); }

void RandomVerticalFlip::lower(Chain& chain) const {
  flip_at_random(Direction::kVertical, p, chain);
}

void RandomErasing::check() const {
  check_probability(p);
  check_positive_range("scale", scale, true);
  check_between("the greatest scale", scale.high, 0, 1);
  check_positive_range("ratio", ratio, false);
}

void RandomErasing::lower(Chain& chain) const {
  const Shape input = chain.shape();
  // A value that does not suit the image fails every sample, rather than some.
  auto pixel = fill_bytes("value", value.value_or(0), chain);
  Random random = chain.random();
  const std::optional<Rect> rect =
      random.uniform() < p ? draw_rect(*this, input, random) : std::nullopt;
  if (!rect || rect->height == 0 || rect->width == 0) return;
  if (value) {
    chain.add<EraseStage>(input, *rect, pixel);
  } else if (per_pixel) {
    chain.add<EraseStage>(input, *rect, normal_noise(input.dtype, random));
  } else {
    normal_noise(input.dtype, random)(pixel);
    chain.add<EraseStage>(input, *rect, pixel);
  }
}

}  // namespace pixlane
