#include "pixlane/ops/geometry.h"

#include <algorithm>

#include "core/numbers.h"
#include "ops/chain.h"
#include "ops/checks.h"
#include "ops/fill.h"
#include "stages/copy/erase.h"
#include "stages/copy/pad.h"

namespace pixlane {

using namespace detail;

namespace {

/// Where a centre crop starts. It is negative where the image must be padded.
int64_t centre_offset(int64_t length, int64_t wanted, Rounding rounding) {
  const int64_t spare = length - wanted;
  if (rounding == Rounding::kFloor) return spare >> 1;
  // Of an odd padding, torchvision puts the odd pixel after the image.
  if (rounding == Rounding::kTruncate || (rounding == Rounding::kEven && spare < 0)) {
    return spare / 2;
  }
  return round_even(static_cast<double>(spare) / 2);
}

/// `canvas` is the result, in the image's coordinates.
void place_on(const Rect& canvas, Border border, const PerChannel& fill, Chain& chain) {
  chain.add<PadStage>(chain.shape(), canvas, border,
                      fill_bytes("fill", border == Border::kConstant ? fill : 0, chain));
  chain.moved(Cut{canvas}.matrix());
  if (chain.tracker()) chain.tracker()->pad(canvas, border, fill);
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
    place_on(rect, Border::kConstant, 0, chain);
  }
}

void Flip::lower(Chain& chain) const {
  chain.cut({.rect = Rect::of(chain.shape()),
             .flip_x = direction == Direction::kHorizontal,
             .flip_y = direction == Direction::kVertical});
}

void Transpose::lower(Chain& chain) {
  chain.cut({.rect = Rect::of(chain.shape()), .transpose = true});
}

void Rot90::lower(Chain& chain) const {
  const int64_t quarters = turns & 3;
  chain.cut(
      {Rect::of(chain.shape()), quarters == 1 || quarters == 2, quarters >= 2, quarters % 2 == 1});
}

void Pad::check() const {
  check_pixels("top", top, 0);
  check_pixels("bottom", bottom, 0);
  check_pixels("left", left, 0);
  check_pixels("right", right, 0);
}

void Pad::lower(Chain& chain) const {
  const Shape input = chain.shape();
  place_on({-top, -left, top + input.height + bottom, left + input.width + right}, border, fill,
           chain);
}

void Letterbox::check() const { Resize{size, filter, compat}.check(); }

void Letterbox::lower(Chain& chain) const {
  const Shape input = chain.shape();
  const auto scaled = [](int64_t length, int64_t to, int64_t from) {
    return std::max<int64_t>(
        round_even(static_cast<double>(length * to) / static_cast<double>(from)), 1);
  };
  const Size fitted = input.height * size.width >= input.width * size.height
                          ? Size(size.height, scaled(input.width, size.height, input.height))
                          : Size(scaled(input.height, size.width, input.width), size.width);
  Resize{fitted, filter, compat, alpha}.lower(chain);
  place_on(
      {(fitted.height - size.height) / 2, (fitted.width - size.width) / 2, size.height, size.width},
      Border::kConstant, fill, chain);
}

void Erase::check() const {
  check_pixels("top", top, 0);
  check_pixels("left", left, 0);
  check_pixels("height", height, 0);
  check_pixels("width", width, 0);
}

void Erase::lower(Chain& chain) const {
  const Shape input = chain.shape();
  if (top >= input.height) {
    fail("top is {}; it must be less than the image's height, {}", top, input.height);
  }
  if (left >= input.width) {
    fail("left is {}; it must be less than the image's width, {}", left, input.width);
  }
  const auto pixel = fill_bytes("fill", fill, chain);
  if (height == 0 || width == 0) return;
  chain.add<EraseStage>(
      input,
      Rect{top, left, std::min(height, input.height - top), std::min(width, input.width - left)},
      pixel);
}

}  // namespace pixlane
