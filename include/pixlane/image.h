// Images. Views borrow pixels and `Image` owns them.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>
#include <type_traits>
#include <utility>

namespace pixlane {

namespace detail {
class DeviceMemory;
}

/// The type of one channel value. Images have the first three. `ToTensor` can make the next two,
/// the next four are for measures, and masks may also have the rest.
enum class DType : uint8_t {
  kUint8,
  kUint16,
  kFloat32,
  kFloat16,
  kBfloat16,
  kInt32,
  kUint32,
  kInt64,
  kFloat64,
  kInt8,
  kInt16,
  kUint64,
  kBool
};

/// The axes of an image as an array, outermost first. `kHw` has one channel and no axis for it.
/// Likewise `kVector` has one row too, and `kScalar` is one value with no axes.
enum class Layout : uint8_t { kHwc, kChw, kHw, kVector, kScalar };

constexpr int64_t size_of(DType dtype) {
  switch (dtype) {
    case DType::kUint8:
    case DType::kInt8:
    case DType::kBool: return 1;
    case DType::kInt16:
    case DType::kUint16:
    case DType::kFloat16:
    case DType::kBfloat16: return 2;
    case DType::kInt64:
    case DType::kUint64:
    case DType::kFloat64: return 8;
    case DType::kFloat32:
    case DType::kInt32:
    case DType::kUint32: break;
  }
  return 4;
}

/// What an image is, apart from its pixels. Channels are usually gray, RGB or RGBA.
struct Shape {
  int64_t height = 0;
  int64_t width = 0;
  int channels = 1;
  DType dtype = DType::kUint8;
  Layout layout = Layout::kHwc;

  [[nodiscard]] constexpr int64_t pixel_bytes() const { return channels * size_of(dtype); }
  [[nodiscard]] constexpr int64_t row_bytes() const { return width * pixel_bytes(); }
  /// The size of the whole image. Throws `LimitError` if that overflows.
  [[nodiscard]] int64_t bytes() const;

  bool operator==(const Shape&) const = default;
};

/// The distances in bytes between neighbouring values. Each may be negative.
struct Strides {
  int64_t row_bytes = 0;
  int64_t pixel_bytes = 0;
  int64_t channel_bytes = 0;

  /// The strides of `shape` stored without gaps, in its own layout.
  static constexpr Strides contiguous(const Shape& shape) {
    const int64_t value = size_of(shape.dtype);
    if (shape.layout == Layout::kChw) {
      return {shape.width * value, value, shape.height * shape.width * value};
    }
    return {shape.row_bytes(), shape.pixel_bytes(), value};
  }

  bool operator==(const Strides&) const = default;
};

/// Pixels that belong to someone else. Use the aliases below.
template <class Byte>
struct BasicImageView {
  using Pointer = std::conditional_t<std::is_const_v<Byte>, const void*, void*>;

  Byte* data = nullptr;  ///< The first channel of the top left pixel.
  Shape shape;
  Strides strides;
  bool byte_swapped = false;  ///< The values are not in this machine's byte order.
  /// Whether the last channel is alpha. If this is not set, only uint8 with four channels has
  /// alpha.
  std::optional<bool> alpha;
  /// Null for pixels in the host's memory. A view of an `Image` on a device keeps the image's.
  const detail::DeviceMemory* memory = nullptr;

  BasicImageView() = default;
  BasicImageView(Pointer pixels, const Shape& of, const Strides& steps)
      : data(static_cast<Byte*>(pixels)), shape(of), strides(steps) {}
  BasicImageView(Pointer pixels, const Shape& of)
      : BasicImageView(pixels, of, Strides::contiguous(of)) {}
  /// A writable view converts to a read-only one.
  template <class Other>
    requires std::same_as<const Other, Byte>
  BasicImageView(const BasicImageView<Other>& other)
      : data(other.data),
        shape(other.shape),
        strides(other.strides),
        byte_swapped(other.byte_swapped),
        alpha(other.alpha),
        memory(other.memory) {}

  [[nodiscard]] Byte* at(int64_t y, int64_t x = 0, int64_t channel = 0) const {
    return data + y * strides.row_bytes + x * strides.pixel_bytes + channel * strides.channel_bytes;
  }
};

using ImageView = BasicImageView<const std::byte>;
using MutableImageView = BasicImageView<std::byte>;

/// Contiguous pixels. Copies share them, and the last one returns them to the buffer pool.
///
/// On a device, the host cannot read `data()`: use `to_device(image, "cpu")`. On CUDA it is a
/// device pointer in the primary context, for use after `synchronize`.
class Image {
 public:
  Image() = default;
  /// Allocates an image whose pixels are unspecified.
  explicit Image(const Shape& shape);
  /// Shares `pixels`, which holds at least `shape.bytes()` bytes.
  Image(std::shared_ptr<std::byte> pixels, const Shape& shape,
        const detail::DeviceMemory* memory = nullptr)
      : pixels_(std::move(pixels)), shape_(shape), memory_(memory) {}

  [[nodiscard]] const Shape& shape() const { return shape_; }
  [[nodiscard]] bool empty() const { return pixels_ == nullptr; }
  /// Where the pixels are: "cpu", or such as "cuda:0".
  [[nodiscard]] std::string_view device() const;
  [[nodiscard]] std::byte* data() { return pixels_.get(); }
  [[nodiscard]] const std::byte* data() const { return pixels_.get(); }
  [[nodiscard]] ImageView view() const { return whole(); }
  [[nodiscard]] MutableImageView mutable_view() { return whole(); }
  operator ImageView() const { return view(); }

 private:
  [[nodiscard]] MutableImageView whole() const {
    MutableImageView all(pixels_.get(), shape_);
    all.memory = memory_;
    return all;
  }

  std::shared_ptr<std::byte> pixels_;
  Shape shape_;
  const detail::DeviceMemory* memory_ = nullptr;
};

}  // namespace pixlane
