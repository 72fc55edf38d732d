#include "core/views.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <vector>

#include "core/buffer.h"
#include "core/fail.h"
#include "pixlane/parameters.h"

namespace pixlane {

int64_t Shape::bytes() const {
  if (height < 0 || width < 0 || channels < 0) {
    detail::fail("an image cannot be {}", detail::describe(*this));
  }
  int64_t total = 0;
  if (__builtin_mul_overflow(height, width, &total) ||
      __builtin_mul_overflow(total, pixel_bytes(), &total)) {
    detail::fail<LimitError>("an image of {} is too large", detail::describe(*this));
  }
  return total;
}

Image::Image(const Shape& shape) : pixels_(detail::shared_buffer(shape.bytes())), shape_(shape) {}

namespace detail {
namespace {

/// The addresses [begin, end) between which a view's values lie.
struct Addresses {
  intptr_t begin;
  intptr_t end;
};

Addresses addresses_of(const ImageView& view) {
  Addresses extent{reinterpret_cast<intptr_t>(view.data), reinterpret_cast<intptr_t>(view.data)};
  extent.end += size_of(view.shape.dtype);
  for (const int64_t reach : {(view.shape.height - 1) * view.strides.row_bytes,
                              (view.shape.width - 1) * view.strides.pixel_bytes,
                              (view.shape.channels - 1) * view.strides.channel_bytes}) {
    (reach < 0 ? extent.begin : extent.end) += reach;
  }
  return extent;
}

/// Whether the view's axes nest, so that no two of its values share an address.
bool has_distinct_values(const ImageView& view) {
  std::array<std::pair<int64_t, int64_t>, 3> axes{
      {{std::abs(view.strides.row_bytes), view.shape.height},
       {std::abs(view.strides.pixel_bytes), view.shape.width},
       {std::abs(view.strides.channel_bytes), view.shape.channels}}};
  std::ranges::sort(axes);
  int64_t covered = size_of(view.shape.dtype);
  for (const auto& [stride, length] : axes) {
    if (length > 1 && stride < covered) return false;
    covered += stride * (length - 1);
  }
  return true;
}

/// Whether the axes that the layout leaves out have a length of 1.
bool fits_layout(const Shape& shape) {
  return (shape.layout < Layout::kHw || shape.channels == 1) &&
         (shape.layout < Layout::kVector || shape.height == 1) &&
         (shape.layout < Layout::kScalar || shape.width == 1);
}

}  // namespace

Cut Cut::upright(const Shape& stored, int orientation) {
  return {.rect = Rect::of(stored),
          .flip_x = orientation == 2 || orientation == 3 || orientation == 7 || orientation == 8,
          .flip_y = orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7,
          .transpose = orientation >= 5};
}

Cut Cut::then(const Cut& next) const {
  // Express `next` along this cut's source axes.
  Cut inner = next;
  if (transpose) {
    std::swap(inner.rect.top, inner.rect.left);
    std::swap(inner.rect.height, inner.rect.width);
    std::swap(inner.flip_x, inner.flip_y);
  }
  return {.rect = {flip_y ? rect.bottom() - inner.rect.bottom() : rect.top + inner.rect.top,
                   flip_x ? rect.right() - inner.rect.right() : rect.left + inner.rect.left,
                   inner.rect.height, inner.rect.width},
          .flip_x = flip_x != inner.flip_x,
          .flip_y = flip_y != inner.flip_y,
          .transpose = transpose != next.transpose};
}

Matrix Cut::matrix() const {
  Matrix moves{flip_x ? -1.0 : 1,
               0,
               static_cast<double>(flip_x ? rect.right() : -rect.left),
               0,
               flip_y ? -1.0 : 1,
               static_cast<double>(flip_y ? rect.bottom() : -rect.top),
               0,
               0,
               1};
  if (transpose) std::rotate(moves.begin(), moves.begin() + 3, moves.begin() + 6);
  return moves;
}

bool overlap(const ImageView& a, const ImageView& b) {
  const Addresses whole_a = addresses_of(a);
  const Addresses whole_b = addresses_of(b);
  if (whole_a.end <= whole_b.begin || whole_b.end <= whole_a.begin) return false;
  // Two parts of one canvas, side by side, take turns in memory without touching.
  const int64_t pitch = std::abs(a.strides.row_bytes);
  if (pitch == 0 || pitch != std::abs(b.strides.row_bytes)) return true;
  const Addresses row_a = addresses_of(rows_of(a, 0, 1));
  const Addresses row_b = addresses_of(rows_of(b, 0, 1));
  const int64_t gap = ((row_b.begin - row_a.begin) % pitch + pitch) % pitch;
  return gap < row_a.end - row_a.begin || gap + (row_b.end - row_b.begin) > pitch;
}

std::vector<int64_t> axes_of(const Shape& shape, std::optional<int64_t> count) {
  const Layout layout = fits_layout(shape) ? shape.layout : Layout::kHwc;
  std::vector<int64_t> axes;
  if (count) axes.push_back(*count);
  if (layout == Layout::kChw) axes.push_back(shape.channels);
  if (layout < Layout::kVector) axes.push_back(shape.height);
  if (layout < Layout::kScalar) axes.push_back(shape.width);
  if (layout == Layout::kHwc) axes.push_back(shape.channels);
  return axes;
}

std::string axes_tuple(const Shape& shape, std::optional<int64_t> count) {
  const std::vector<int64_t> axes = axes_of(shape, count);
  return fmt::format("({}{})", fmt::join(axes, ", "), axes.size() == 1 ? "," : "");
}

std::string describe(const Shape& shape) {
  return fmt::format("{} {}", axes_tuple(shape), word(shape.dtype));
}

void check_sides(const Shape& shape) {
  if (shape.height > kMaxSide || (shape.width > kMaxSide && shape.layout != Layout::kVector)) {
    fail<LimitError>("an image of {} is too large: the longest side is {}", describe(shape),
                     kMaxSide);
  }
  if (shape.channels > kKernelChannels &&
      shape.width * shape.channels > kKernelChannels * kMaxSide) {
    fail<LimitError>("an image of {} is too large: a row has at most {} values", describe(shape),
                     kKernelChannels * kMaxSide);
  }
}

void check_pixels_exist(const ImageView& image) {
  const Shape& shape = image.shape;
  if (shape.height < 1 || shape.width < 1 || shape.channels < 1) {
    fail("the image is {}, which has no pixels", describe(shape));
  }
  if (shape.channels > kMaxChannels || (shape.layout == Layout::kHw && shape.channels != 1)) {
    fail(
        "the image is {}, which has {} channels; it must be (height, width) or (height, width, "
        "channels) with 1 to {} channels",
        describe(shape), shape.channels, kMaxChannels);
  }
  if (!fits_layout(shape)) {
    fail("the image is {}, which does not suit its layout, {}", describe(shape),
         word(shape.layout));
  }
  if (image.data == nullptr) fail("the image's data pointer is null");
  check_sides(shape);
}

void check_image(const ImageView& image) {
  check_pixels_exist(image);
  if (!is_image_type(image.shape.dtype)) {
    fail("the image is {}; it must be uint8, uint16 or float32", word(image.shape.dtype));
  }
  if (image.shape.layout > Layout::kHw) {
    fail("the image is {}; it must have rows and columns", describe(image.shape));
  }
}

void check_output(const ImageView& out, const Shape& result) {
  if (!holds(out.shape, result)) {
    fail("out is {}, but the result is {}", describe(out.shape), describe(result));
  }
  if (out.data == nullptr) fail("out's data pointer is null");
  if (!has_distinct_values(out)) fail("out has strides that make its values share memory");
}

}  // namespace detail
}  // namespace pixlane
