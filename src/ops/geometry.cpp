#include "pixlane/ops/geometry.h"

#include <cmath>
#include <cstring>
#include <limits>

#include "ops/chain.h"
#include "ops/checks.h"
#include "stages/warp/pad.h"

namespace pixlane {

using namespace detail;

namespace {

/// Where a centre crop starts. It is negative where the image must be padded.
int64_t centre_offset(int64_t length, int64_t wanted, Rounding rounding) {
  const int64_t spare = length - wanted;
  // Of an odd padding, torchvision puts the odd pixel after the image and Hugging Face before it.
  if (rounding == Rounding::kFloor) return spare >> 1;
  return spare / 2 + (spare % 4 == 3 ? 1 : 0);
}

PadStage::Pixel pixel_of(const PerChannel& fill, const Shape& shape) {
  check_channels("fill", fill, shape.channels);
  PadStage::Pixel pixel{};
  with_type(shape.dtype, [&]<class T>(T) {
    constexpr auto kGreatest = std::numeric_limits<T>::max();
    for (int c = 0; c < shape.channels; ++c) {
      const double wanted = fill[c];
      if (std::is_integral_v<T> ? wanted < 0 || wanted > kGreatest || wanted != std::floor(wanted)
                                : std::abs(wanted) > kGreatest) {
        fail("fill is {}; for a {} image it must be {} {}", wanted, word(shape.dtype),
             std::is_integral_v<T> ? "a whole number from 0 to" : "no larger than", kGreatest);
      }
      const auto value = static_cast<T>(wanted);
      std::memcpy(&pixel[c * sizeof(T)], &value, sizeof(T));
    }
  });
  return pixel;
}

}  // namespace

void Crop::check() const {
  check_pixels("top", top, 0);
  check_pixels("left", left, 0);
  check_pixels("height", height, 1);
  check_pixels("width", width, 1);
}

void Crop::lower(Chain& chain) const {
  const Shape& input = chain.shape();
  if (top + height > input.height) {
    fail("top {} plus height {} is more than the image's height, {}", top, height, input.height);
  }
  if (left + width > input.width) {
    fail("left {} plus width {} is more than the image's width, {}", left, width, input.width);
  }
  chain.cut({{top, left, height, width}});
}

void CenterCrop::check() const { check_size(size); }

void CenterCrop::lower(Chain& chain) const {
  const Shape input = chain.shape();
  const Rect rect{centre_offset(input.height, size.height, rounding),
                  centre_offset(input.width, size.width, rounding), size.height, size.width};
  if (size.height <= input.height && size.width <= input.width) {
    chain.cut({rect});
  } else {
    chain.add<PadStage>(input, rect, Border::kConstant);
  }
}

void Flip::lower(Chain& chain) const {
  chain.cut({.rect = Rect::of(chain.shape()),
             .flip_x = direction == Direction::kHorizontal,
             .flip_y = direction == Direction::kVertical});
}

void Pad::check() const {
  check_pixels("top", top, 0);
  check_pixels("bottom", bottom, 0);
  check_pixels("left", left, 0);
  check_pixels("right", right, 0);
}

void Pad::lower(Chain& chain) const {
  const Shape input = chain.shape();
  const Rect canvas{-top, -left, top + input.height + bottom, left + input.width + right};
  chain.add<PadStage>(input, canvas, border,
                      border == Border::kConstant ? pixel_of(fill, input) : PadStage::Pixel{});
}

}  // namespace pixlane
