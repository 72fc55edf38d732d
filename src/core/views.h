// Looking at images: rectangles, orientations, and the rules that views must obey.
#pragma once

#include <array>
#include <cstring>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/matrix.h"
#include "pixlane/image.h"

namespace pixlane::detail {

/// Whether operators work on this type. The others are for tensors, measures and masks.
constexpr bool is_image_type(DType dtype) { return dtype <= DType::kFloat32; }

constexpr bool is_signed_integer(DType dtype) {
  return dtype == DType::kInt8 || dtype == DType::kInt16 || dtype == DType::kInt32 ||
         dtype == DType::kInt64;
}

/// The most channels of any image.
inline constexpr int kMaxChannels = 4096;
/// The most channels that a kernel takes at once. An image with more is worked on in groups.
inline constexpr int kKernelChannels = 4;
/// The longest side of any image. A row has at most `kKernelChannels` times as many values, so no
/// product of two sides and a pixel overflows.
inline constexpr int64_t kMaxSide = (int64_t{1} << 29) - 1;

/// The bytes of one pixel that kernels take.
using Pixel = std::array<std::byte, 16>;

struct Rect {
  int64_t top = 0;
  int64_t left = 0;
  int64_t height = 0;
  int64_t width = 0;

  static Rect of(const Shape& shape) { return {0, 0, shape.height, shape.width}; }
  [[nodiscard]] int64_t bottom() const { return top + height; }
  [[nodiscard]] int64_t right() const { return left + width; }
  bool operator==(const Rect&) const = default;
};

/// A way of looking at an image that needs no arithmetic: take `rect`, mirror it, then transpose.
struct Cut {
  Rect rect;
  bool flip_x = false;
  bool flip_y = false;
  bool transpose = false;

  static Cut of(const Shape& shape) { return {Rect::of(shape)}; }
  /// What sets a stored image upright, for an EXIF orientation from 1 to 8.
  static Cut upright(const Shape& stored, int orientation);

  [[nodiscard]] bool is_crop() const { return !flip_x && !flip_y && !transpose; }
  /// The shape that results from cutting an image of shape `from`.
  [[nodiscard]] Shape shape(Shape from) const {
    from.height = transpose ? rect.width : rect.height;
    from.width = transpose ? rect.height : rect.width;
    return from;
  }
  /// The one cut that equals this one followed by `next`.
  [[nodiscard]] Cut then(const Cut& next) const;
  /// Where it takes the image's points.
  [[nodiscard]] Matrix matrix() const;
  bool operator==(const Cut&) const = default;
};

template <class Byte>
BasicImageView<Byte> cut_view(BasicImageView<Byte> view, const Cut& cut) {
  view.data = view.at(cut.flip_y ? cut.rect.bottom() - 1 : cut.rect.top,
                      cut.flip_x ? cut.rect.right() - 1 : cut.rect.left);
  view.shape = cut.shape(view.shape);
  if (cut.flip_y) view.strides.row_bytes = -view.strides.row_bytes;
  if (cut.flip_x) view.strides.pixel_bytes = -view.strides.pixel_bytes;
  if (cut.transpose) std::swap(view.strides.row_bytes, view.strides.pixel_bytes);
  return view;
}

template <class Byte>
BasicImageView<Byte> rows_of(BasicImageView<Byte> view, int64_t top, int64_t count) {
  view.data = view.at(top);
  view.shape.height = count;
  return view;
}

/// The shape of the same values with the channels of each pixel together.
inline Shape interleaved(Shape shape) {
  shape.layout = Layout::kHwc;
  return shape;
}

/// The value of white.
constexpr float white_of(DType dtype) {
  if (dtype == DType::kFloat32) return 1;
  return dtype == DType::kUint8 ? 255 : 65535;
}

/// Whether every value is aligned and in this machine's byte order.
inline bool is_native(const ImageView& view) {
  const auto bits = reinterpret_cast<intptr_t>(view.data) | view.strides.row_bytes |
                    view.strides.pixel_bytes | view.strides.channel_bytes;
  return !view.byte_swapped && (bits & (size_of(view.shape.dtype) - 1)) == 0;
}

/// Whether each row is a plain array of interleaved pixels. This is what kernels read and write.
inline bool is_packed(const ImageView& view) {
  return is_native(view) && view.strides.pixel_bytes == view.shape.pixel_bytes() &&
         (view.shape.channels == 1 || view.strides.channel_bytes == size_of(view.shape.dtype));
}

/// Whether each row of each channel is a plain array.
inline bool is_planar(const ImageView& view) {
  return is_native(view) && view.strides.pixel_bytes == size_of(view.shape.dtype);
}

/// Whether the view has no gaps, and is in its shape's layout.
inline bool is_contiguous(const ImageView& view) {
  return is_native(view) && view.strides == Strides::contiguous(view.shape);
}

/// Whether the values of each pixel are next to each other, in order.
inline bool has_adjacent_channels(const ImageView& view) {
  return view.shape.channels == 1 || view.strides.channel_bytes == size_of(view.shape.dtype);
}

/// Some neighbouring channels of a view.
template <class Byte>
BasicImageView<Byte> channels_in(BasicImageView<Byte> view, int first, int count) {
  view.data = view.at(0, 0, first);
  view.shape.channels = count;
  return view;
}

/// One channel of a view.
template <class Byte>
BasicImageView<Byte> plane_of(const BasicImageView<Byte>& view, int channel) {
  return channels_in(view, channel, 1);
}

/// One channel of 8-byte values, as two channels of 4 bytes with the low half first.
template <class Byte>
BasicImageView<Byte> halves_of(BasicImageView<Byte> view, int channel) {
  view.data = view.at(0, 0, channel) + (view.byte_swapped ? 4 : 0);
  view.shape = {view.shape.height, view.shape.width, 2, DType::kUint32};
  view.strides.channel_bytes = view.byte_swapped ? -4 : 4;
  return view;
}

/// One row of a packed view.
template <class Byte>
std::span<Byte> packed_row(const BasicImageView<Byte>& view, int64_t y) {
  return {view.at(y), static_cast<size_t>(view.shape.row_bytes())};
}

/// One value of a native view, for the scalar references.
template <class T>
T value_at(const ImageView& view, int64_t y, int64_t x, int channel) {
  T value;
  std::memcpy(&value, view.at(y, x, channel), sizeof(T));
  return value;
}

template <class T>
void set_value(const MutableImageView& view, int64_t y, int64_t x, int channel, T value) {
  std::memcpy(view.at(y, x, channel), &value, sizeof(T));
}

/// Calls `body` with a zero of the C++ type of `dtype`, which must be one that operators take.
template <class Body>
decltype(auto) with_type(DType dtype, const Body& body) {
  if (dtype == DType::kUint8) return body(uint8_t{});
  if (dtype == DType::kUint16) return body(uint16_t{});
  return body(float{});
}

/// Calls `body` with `channels`, from 1 to 4, as a compile-time constant.
template <class Body>
decltype(auto) with_channels(int channels, const Body& body) {
  if (channels == 1) return body(std::integral_constant<int, 1>{});
  if (channels == 2) return body(std::integral_constant<int, 2>{});
  if (channels == 3) return body(std::integral_constant<int, 3>{});
  return body(std::integral_constant<int, 4>{});
}

/// Calls `body` with `bytes` as a compile-time constant. Returns false instead if it is not the
/// size of any `Pixel`.
template <class Body>
bool with_pixel_bytes(int64_t bytes, const Body& body) {
  return [&]<size_t... kSizes>(std::index_sequence<kSizes...>) {
    return ((bytes == kSizes && (body(std::integral_constant<size_t, kSizes>{}), true)) || ...);
  }(std::index_sequence<1, 2, 3, 4, 6, 8, 12, 16>{});
}

/// Whether two shapes describe the same values, however they are laid out.
inline bool same_values(const Shape& a, const Shape& b) {
  return a.height == b.height && a.width == b.width && a.channels == b.channels &&
         a.dtype == b.dtype;
}

/// Whether `out` can take `result`: in any layout if both have rows and columns.
inline bool holds(const Shape& out, const Shape& result) {
  return same_values(out, result) && (out.layout == result.layout ||
                                      (out.layout <= Layout::kHw && result.layout <= Layout::kHw));
}

/// Whether the views share a byte. It may say yes for views that interleave in unusual ways.
bool overlap(const ImageView& a, const ImageView& b);

/// The lengths of the array's axes, after `count` for a stack of them.
std::vector<int64_t> axes_of(const Shape& shape, std::optional<int64_t> count = std::nullopt);
/// The same as a Python tuple: "(3, 224, 224)", "(256,)" or "()".
std::string axes_tuple(const Shape& shape, std::optional<int64_t> count = std::nullopt);
/// The shape as NumPy would print it: "(3, 224, 224) float32".
std::string describe(const Shape& shape);

/// Throws unless `image` has pixels, and at most `kMaxChannels` channels.
void check_pixels_exist(const ImageView& image);
/// Throws unless `image` is something that an operator can take.
void check_image(const ImageView& image);
/// Throws unless `out` can take a result of the given shape.
void check_output(const ImageView& out, const Shape& result);
/// Throws `LimitError` if a side of `shape` is longer than `kMaxSide` allows. A vector may be.
void check_sides(const Shape& shape);

}  // namespace pixlane::detail
