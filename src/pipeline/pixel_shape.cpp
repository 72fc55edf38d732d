#include "pipeline/pixel_shape.h"

#include <algorithm>
#include <cmath>

#include "codecs/encoding.h"
#include "core/fail.h"
#include "core/numbers.h"
#include "pixlane/operators.h"

namespace pixlane::detail {
namespace {

/// Whether rows become rows or columns, as in a resize, a flip or a quarter turn.
bool is_square_on(const Matrix& m) {
  const auto is_zero = [&](size_t i) { return std::abs(m[i]) < 1e-9; };
  return m[6] == 0 && m[7] == 0 && ((is_zero(1) && is_zero(3)) || (is_zero(0) && is_zero(4)));
}

bool records_pixel_shape(const Codec& format, const Metadata& metadata) {
  if (&format == &kBmp) return pixels_per_metre(metadata)[0] > 0;
  if (&format == &kPbm) return metadata.dpi()[0] > 0;
  return &format == &kJpeg || &format == &kPng || &format == &kTiff;
}

Size squared_size(const Shape& shape, double aspect) {
  return {round_even(static_cast<double>(shape.height) * std::max(aspect, 1.0)),
          round_even(static_cast<double>(shape.width) / std::min(aspect, 1.0))};
}

}  // namespace

Image with_square_pixels(const Image& image, const Metadata& metadata) {
  const double aspect = metadata.pixel_aspect();
  return aspect == 1 ? image : resize(image, {squared_size(image.shape(), aspect)});
}

PixelShapeGuard::PixelShapeGuard(Chain& chain, const Goal& goal)
    : chain_(chain),
      goal_(goal),
      stored_aspect_(goal.format != nullptr && goal.metadata != KeptMetadata::kNone
                         ? chain.metadata().pixel_aspect()
                         : 1) {
  if (stored_aspect_ != 1) note();
}

void PixelShapeGuard::check_step(std::string_view name) {
  if (stored_aspect_ == 1) return;
  if (aspect_ != 1 &&
      !is_square_on(product(chain_.metadata().from_stored, inverse(from_stored_)))) {
    refuse(fmt::format("{} would distort it", name));
  }
  note();
}

void PixelShapeGuard::check_file() const {
  if (aspect_ == 1) return;
  if (goal_.sets_dpi) refuse("it would look squashed with one dpi across and down");
  if (!records_pixel_shape(*goal_.format, chain_.metadata())) {
    refuse(fmt::format("it would look squashed as {}, which cannot record their shape",
                       goal_.format->name));
  }
}

void PixelShapeGuard::note() {
  // A step that has given the pixels another shape was meant to, but a quarter turn does not count.
  const auto oblongness = [](double aspect) { return std::abs(std::log(aspect)); };
  const double aspect = chain_.metadata().pixel_aspect();
  aspect_ = std::abs(oblongness(aspect) - oblongness(stored_aspect_)) > 0.05 ? 1 : aspect;
  shape_ = chain_.shape();
  from_stored_ = chain_.metadata().from_stored;
}

void PixelShapeGuard::refuse(std::string_view harm) const {
  fail<Unsupported>(
      "its pixels are not square, so {}; resize it to a height of {} and a width of {} "
      "first, or give --metadata none to ignore their shape",
      harm, squared_size(shape_, aspect_).height, squared_size(shape_, aspect_).width);
}

}  // namespace pixlane::detail
