// This is the only file that uses NumPy's C interface. Unlike DLPack it makes no Python call, which
// would be much of a small image's time, and it can describe a foreign byte order.
#include "arrays.h"

#define NPY_NO_DEPRECATED_API NPY_1_22_API_VERSION
#include <numpy/arrayobject.h>

#include <algorithm>
#include <memory>
#include <vector>

#include "core/fail.h"
#include "core/numbers.h"
#include "interpreter.h"

namespace pixlane::python {

using namespace detail;

namespace {

constexpr size_t kMostAxes = 4;
/// In the order of `DType`. NumPy has no bfloat16.
constexpr std::array kNumpyTypes{NPY_UINT8, NPY_UINT16, NPY_FLOAT32, NPY_FLOAT16, NPY_UINT16};
constexpr auto kBfloat16Code = static_cast<uint8_t>(nb::dlpack::dtype_code::Bfloat);

std::optional<DType> dtype_of(int numpy_type) {
  const auto* const found = std::ranges::find(kNumpyTypes, numpy_type);
  if (found == kNumpyTypes.end()) return std::nullopt;
  return static_cast<DType>(found - kNumpyTypes.begin());
}

std::optional<DType> dtype_of(const nb::dlpack::dtype& type) {
  if (type == nb::dtype<uint8_t>()) return DType::kUint8;
  if (type == nb::dtype<uint16_t>()) return DType::kUint16;
  if (type == nb::dtype<float>()) return DType::kFloat32;
  if (type.bits != 16 || type.lanes != 1) return std::nullopt;
  if (type.code == nb::dtype<float>().code) return DType::kFloat16;
  return type.code == kBfloat16Code ? std::optional(DType::kBfloat16) : std::nullopt;
}

std::string attribute_text(nb::handle object, const char* name) {
  return nb::str(nb::getattr(object, name, nb::str("unknown"))).c_str();
}

}  // namespace

/// An array of up to `kMostAxes` axes, whatever it came from. Strides are in bytes.
struct Borrowed::Axes {
  const void* data = nullptr;
  size_t count = 0;
  std::array<int64_t, kMostAxes> lengths{};
  std::array<int64_t, kMostAxes> strides{};
  DType dtype = DType::kUint8;
  bool byte_swapped = false;

  [[nodiscard]] bool contiguous() const {
    int64_t expected = size_of(dtype);
    for (size_t axis = count; axis-- > 0; expected *= lengths[axis]) {
      if (lengths[axis] > 1 && strides[axis] != expected) return false;
    }
    return true;
  }
};

void import_numpy() {
  if (_import_array() < 0) throw nb::python_error();
}

Borrowed::Axes Borrowed::hold(nb::handle object, std::string_view name, bool writable) {
  owner_ = nb::borrow(object);
  if (!PyArray_Check(object.ptr())) {
    nb::ndarray<> changeable;
    const bool is_tensor = nb::hasattr(object, "__dlpack__") &&
                           (!writable || nb::try_cast(object, changeable, /*convert=*/false)) &&
                           nb::try_cast(object, tensor_, /*convert=*/false);
    if (!is_tensor && writable) {
      fail("out is of type {}; it must be a writable array", Py_TYPE(object.ptr())->tp_name);
    }
    if (!is_tensor) owner_ = package_attribute("pixlane._arrays", "as_array")(object);
  }

  Axes axes;
  std::optional<DType> dtype;
  if (tensor_.is_valid()) {
    if (tensor_.device_type() != nb::device::cpu::value &&
        tensor_.device_type() != nb::device::cuda_host::value) {
      fail<DeviceError>("{} is on a GPU, but this version of Pixlane runs only on 'cpu'", name);
    }
    dtype = dtype_of(tensor_.dtype());
    axes.data = tensor_.data();
    axes.count = tensor_.ndim();
    for (size_t i = 0; i < std::min(axes.count, kMostAxes); ++i) {
      axes.lengths[i] = static_cast<int64_t>(tensor_.shape(i));
      axes.strides[i] = tensor_.stride(i) * static_cast<int64_t>(tensor_.itemsize());
    }
  } else {
    auto* const array = reinterpret_cast<PyArrayObject*>(owner_.ptr());
    if (writable && !PyArray_ISWRITEABLE(array)) fail("out is read-only");
    dtype = dtype_of(PyArray_TYPE(array));
    axes.data = PyArray_DATA(array);
    axes.count = PyArray_NDIM(array);
    axes.byte_swapped = PyArray_ISBYTESWAPPED(array);
    std::copy_n(PyArray_DIMS(array), std::min(axes.count, kMostAxes), axes.lengths.begin());
    std::copy_n(PyArray_STRIDES(array), std::min(axes.count, kMostAxes), axes.strides.begin());
  }
  if (!dtype) {
    fail("{} is {}; it must be {}", name, attribute_text(owner_, "dtype"),
         writable ? "of the result's type" : "uint8, uint16 or float32");
  }
  axes.dtype = *dtype;
  return axes;
}

void Borrowed::set_view(const Axes& axes, size_t first_axis, Layout layout, std::string_view name) {
  if (axes.count != first_axis + 2 && axes.count != first_axis + 3) {
    fail("{} has shape {}; it must be ({}height, width) or ({}{})", name,
         attribute_text(owner_, "shape"), first_axis > 0 ? "count, " : "",
         first_axis > 0 ? "count, " : "",
         layout == Layout::kChw ? "channels, height, width" : "height, width, channels");
  }
  if (axes.count == first_axis + 2) layout = Layout::kHw;
  const size_t row = first_axis + (layout == Layout::kChw ? 1 : 0);
  const size_t channel = layout == Layout::kChw ? first_axis : first_axis + 2;
  const int64_t channels = layout == Layout::kHw ? 1 : axes.lengths[channel];
  ImageView view(axes.data, {axes.lengths[row], axes.lengths[row + 1], saturate<int>(channels),
                             axes.dtype, layout});
  // The stride of an axis of length 1 means nothing, and may be anything.
  if (view.shape.height > 1) view.strides.row_bytes = axes.strides[row];
  if (view.shape.width > 1) view.strides.pixel_bytes = axes.strides[row + 1];
  if (channels > 1) view.strides.channel_bytes = axes.strides[channel];
  view.byte_swapped = axes.byte_swapped;
  source_ = view;
}

Borrowed Borrowed::image(nb::handle object, std::string_view name) {
  Borrowed held;
  held.set_view(held.hold(object, name, false), 0, Layout::kHwc, name);
  return held;
}

Borrowed Borrowed::source(nb::handle object) {
  Borrowed held;
  if (PyBytes_Check(object.ptr())) {
    const auto bytes = nb::borrow<nb::bytes>(object);
    held.owner_ = bytes;
    held.source_ = std::as_bytes(std::span(bytes.c_str(), bytes.size()));
  } else if (!PyArray_Check(object.ptr()) && is_path(object)) {
    held.source_ = to_path(object);
  } else {
    const nb::object array = PyArray_Check(object.ptr())
                                 ? nb::borrow(object)
                                 : package_attribute("pixlane._arrays", "unwrap_bytes")(object);
    const Axes axes = held.hold(array, "the image", false);
    if (axes.count == 1 && axes.dtype == DType::kUint8 && axes.contiguous()) {
      held.source_ = std::span(static_cast<const std::byte*>(axes.data), axes.lengths[0]);
    } else {
      held.set_view(axes, 0, Layout::kHwc, "the image");
    }
  }
  return held;
}

Borrowed Borrowed::out(nb::handle object, Layout layout, bool holds_bfloat16, bool batched) {
  Borrowed held;
  Axes axes = held.hold(object, "out", true);
  if (holds_bfloat16 && axes.dtype == DType::kUint16) axes.dtype = DType::kBfloat16;
  held.set_view(axes, batched ? 1 : 0, layout, "out");
  if (batched) {
    if (!axes.contiguous()) fail("a batch's out must be contiguous");
    held.count_ = axes.lengths[0];
  }
  return held;
}

MutableImageView Borrowed::mutable_view() const {
  const ImageView held = view();
  MutableImageView writable(const_cast<std::byte*>(held.data), held.shape, held.strides);
  writable.byte_swapped = held.byte_swapped;
  return writable;
}

nb::object to_array(const Image& image, std::optional<int64_t> count) {
  const Shape& shape = image.shape();
  std::array<npy_intp, kMostAxes> lengths{};
  int axes = 0;
  if (count) lengths[axes++] = *count;
  if (shape.layout == Layout::kChw) lengths[axes++] = shape.channels;
  lengths[axes++] = shape.height;
  lengths[axes++] = shape.width;
  if (shape.layout == Layout::kHwc) lengths[axes++] = shape.channels;

  auto* const pixels = const_cast<std::byte*>(image.data());
  const int type = kNumpyTypes[static_cast<size_t>(shape.dtype)];
  nb::object array = nb::steal(PyArray_SimpleNewFromData(axes, lengths.data(), type, pixels));
  if (!array.is_valid()) throw nb::python_error();
  if (pixels != nullptr) {
    nb::capsule owner(new Image(image),
                      [](void* held) noexcept { delete static_cast<Image*>(held); });
    if (PyArray_SetBaseObject(reinterpret_cast<PyArrayObject*>(array.ptr()),
                              owner.release().ptr()) < 0) {
      throw nb::python_error();
    }
  }
  if (shape.dtype != DType::kBfloat16) return array;
  return array.attr("view")(package_attribute("pixlane._arrays", "Bfloat16Array"));
}

nb::object bfloat16_tensor(const nb::ndarray<uint16_t, nb::device::cpu>& bits) {
  const std::vector<size_t> lengths(bits.shape_ptr(), bits.shape_ptr() + bits.ndim());
  using Held = nb::ndarray<uint16_t, nb::device::cpu>;
  const nb::capsule owner(new Held(bits),
                          [](void* held) noexcept { delete static_cast<Held*>(held); });
  return nb::cast(nb::ndarray<nb::array_api>(bits.data(), lengths.size(), lengths.data(), owner,
                                             bits.stride_ptr(), {kBfloat16Code, 16, 1},
                                             nb::device::cpu::value));
}

}  // namespace pixlane::python
