// Arrays as Python has them, whatever they came from and wherever they are.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include <array>
#include <optional>
#include <string_view>

#include "pixlane/image.h"

namespace pixlane::python {

namespace nb = nanobind;

inline constexpr size_t kMostAxes = 5;

/// What an array is to a call.
struct Purpose {
  std::string_view name;
  std::string_view types;
  bool writable;
  bool is_image = false;     ///< Then it has none of the types that are for measures, nor bool.
  bool takes_masks = false;  ///< It may be of any integer type, or bool.
};
inline constexpr Purpose kImage{"the image", "uint8, uint16 or float32", false, true};
inline constexpr Purpose kImageOrMask{
    kImage.name, "uint8, uint16 or float32, or as a mask any integer type or bool", false, true,
    true};
inline constexpr Purpose kMask{"the mask", "of an integer type, bool or float32", false, true,
                               true};
inline constexpr Purpose kAnyArray{
    "the array", "of an integer type, bool, float16, bfloat16, float32 or float64", false, false,
    true};
inline constexpr Purpose kValues{"values", "int32, int64 or float32", false};
inline constexpr Purpose kHeads{"heads", "bool or uint8", false};
inline constexpr Purpose kOut{"out", "of the result's type", true};
inline constexpr Purpose kImageOut{kOut.name, kOut.types, true, true, true};

/// Strides are in bytes. Of an array with too many axes, only the first are described.
struct Axes {
  const std::byte* data = nullptr;
  const detail::DeviceMemory* memory = nullptr;
  size_t count = 0;
  std::array<int64_t, kMostAxes> lengths{};
  std::array<int64_t, kMostAxes> strides{};
  DType dtype = DType::kUint8;
  bool byte_swapped = false;
  bool is_bool = false;  ///< Its `dtype` is then uint8.

  /// Those of `image`, or if `images` is given of that many from its start.
  static Axes of(const Image& image, std::optional<int64_t> images = std::nullopt);
  /// Nothing if the tensor's type is none of ours.
  static std::optional<Axes> of(const nb::ndarray<nb::ro>& tensor);

  /// The same lengths and type, without gaps, in the memory of `storage`.
  [[nodiscard]] Axes stored_in(const Image& storage) const;
  /// Item `index` of the first axis.
  [[nodiscard]] Axes operator[](int64_t index) const;
  [[nodiscard]] bool suits(const Purpose& purpose) const;
  [[nodiscard]] bool contiguous() const;
  [[nodiscard]] int64_t bytes() const;
  [[nodiscard]] nb::tuple shape() const;

  /// The axes from `first` on, which are at most three, as an image. Three are in `layout`.
  [[nodiscard]] MutableImageView view(size_t first, Layout layout) const;
};

nb::dlpack::dtype dlpack_type(DType dtype, bool is_bool = false);

[[noreturn]] void fail_for_dtype(nb::handle array, const Purpose& purpose);

}  // namespace pixlane::python
