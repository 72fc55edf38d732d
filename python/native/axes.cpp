#include "axes.h"

#include <algorithm>

#include "core/fail.h"
#include "core/numbers.h"
#include "core/views.h"
#include "interpreter.h"
#include "pixlane/parameters.h"

namespace pixlane::python {

nb::dlpack::dtype dlpack_type(DType dtype, bool is_bool) {
  using Code = nb::dlpack::dtype_code;
  Code code = detail::word(dtype).starts_with("uint") ? Code::UInt : Code::Float;
  if (dtype == DType::kBfloat16) code = Code::Bfloat;
  if (detail::is_signed_integer(dtype)) code = Code::Int;
  if (is_bool) code = Code::Bool;
  return {static_cast<uint8_t>(code), static_cast<uint8_t>(8 * size_of(dtype)), 1};
}

void fail_for_dtype(nb::handle array, const Purpose& purpose) {
  const std::string dtype = attribute_text(array, "dtype");
  const bool may_be_mask =
      &purpose == &kImage && (dtype.find("int") != std::string::npos || dtype.ends_with("bool"));
  detail::fail("{} is {}; it must be {}{}", purpose.name, dtype, purpose.types,
               may_be_mask ? ". A mask of this type can only be moved, with filter 'nearest'" : "");
}

Axes Axes::of(const Image& image, std::optional<int64_t> images) {
  const Shape& shape = image.shape();
  const bool is_bool = shape.dtype == DType::kBool;
  Axes axes{.dtype = is_bool ? DType::kUint8 : shape.dtype, .is_bool = is_bool};
  if (images) axes.lengths[axes.count++] = *images;
  if (shape.layout == Layout::kChw) axes.lengths[axes.count++] = shape.channels;
  if (shape.layout < Layout::kVector) axes.lengths[axes.count++] = shape.height;
  if (shape.layout < Layout::kScalar) axes.lengths[axes.count++] = shape.width;
  if (shape.layout == Layout::kHwc) axes.lengths[axes.count++] = shape.channels;
  return axes.stored_in(image);
}

std::optional<Axes> Axes::of(const nb::ndarray<nb::ro>& tensor) {
  using enum DType;
  const bool is_bool = tensor.dtype() == dlpack_type(kUint8, true);
  for (const DType dtype : {kUint8, kUint16, kFloat32, kFloat16, kBfloat16, kInt32, kUint32, kInt64,
                            kFloat64, kInt8, kInt16, kUint64}) {
    if (tensor.dtype() != dlpack_type(dtype, is_bool)) continue;
    Axes axes{.data = static_cast<const std::byte*>(tensor.data()),
              .count = tensor.ndim(),
              .dtype = dtype,
              .is_bool = is_bool};
    for (size_t i = 0; i < std::min(axes.count, kMostAxes); ++i) {
      axes.lengths[i] = static_cast<int64_t>(tensor.shape(i));
      axes.strides[i] = tensor.stride(i) * size_of(dtype);
    }
    return axes;
  }
  return std::nullopt;
}

Axes Axes::stored_in(const Image& storage) const {
  Axes stored{storage.data(), storage.view().memory, count, lengths, {}, dtype, false, is_bool};
  int64_t stride = size_of(dtype);
  for (size_t axis = count; axis-- > 0; stride *= lengths[axis]) stored.strides[axis] = stride;
  return stored;
}

Axes Axes::operator[](int64_t index) const {
  Axes item = *this;
  item.data += index * strides[0];
  --item.count;
  std::copy_n(lengths.begin() + 1, kMostAxes - 1, item.lengths.begin());
  std::copy_n(strides.begin() + 1, kMostAxes - 1, item.strides.begin());
  return item;
}

bool Axes::suits(const Purpose& purpose) const {
  if (purpose.takes_masks) return !purpose.is_image || dtype != DType::kFloat64;
  if (dtype > DType::kFloat64) return false;
  if (is_bool) return !purpose.is_image && !purpose.writable;
  return !purpose.is_image || dtype <= DType::kBfloat16;
}

bool Axes::contiguous() const {
  int64_t expected = size_of(dtype);
  for (size_t axis = count; axis-- > 0; expected *= lengths[axis]) {
    if (lengths[axis] > 1 && strides[axis] != expected) return false;
  }
  return true;
}

int64_t Axes::bytes() const {
  int64_t total = size_of(dtype);
  for (size_t axis = 0; axis < count; ++axis) total *= lengths[axis];
  return total;
}

nb::tuple Axes::shape() const {
  nb::list list;
  for (size_t axis = 0; axis < count; ++axis) list.append(lengths[axis]);
  return nb::tuple(list);
}

MutableImageView Axes::view(size_t first, Layout layout) const {
  if (count < first + 3) {
    layout = std::array{Layout::kScalar, Layout::kVector, Layout::kHw}[count - first];
  }
  const size_t row = first + (layout == Layout::kChw ? 1 : 0);
  const size_t column = layout == Layout::kVector ? first : row + 1;
  const size_t channel = layout == Layout::kChw ? first : first + 2;
  const int64_t channels = layout < Layout::kHw ? lengths[channel] : 1;
  MutableImageView image(
      const_cast<std::byte*>(data),
      {layout < Layout::kVector ? lengths[row] : 1, layout < Layout::kScalar ? lengths[column] : 1,
       detail::saturate<int>(channels), dtype, layout});
  // The stride of an axis of length 1 means nothing, and may be anything.
  if (image.shape.height > 1) image.strides.row_bytes = strides[row];
  if (image.shape.width > 1) image.strides.pixel_bytes = strides[column];
  if (channels > 1) image.strides.channel_bytes = strides[channel];
  image.byte_swapped = byte_swapped;
  image.memory = memory;
  return image;
}

}  // namespace pixlane::python
