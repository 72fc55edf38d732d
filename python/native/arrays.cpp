// This is the only file that uses NumPy's C interface. Unlike DLPack it makes no Python call, which
// would be much of a small image's time, and it can describe a foreign byte order.
#include "arrays.h"

#define NPY_NO_DEPRECATED_API NPY_1_22_API_VERSION
#include <numpy/arrayobject.h>

#include <algorithm>
#include <cstdlib>
#include <memory>
#include <vector>

#include "core/fail.h"
#include "core/views.h"
#include "dlpack.h"
#include "interpreter.h"
#include "ops/nesting.h"
#include "ops/registry.h"
#include "pixlane/ops/colour.h"

namespace pixlane::python {

using namespace detail;

namespace {

/// In the order of `DType`. An array of bfloat16 is made as uint16, and then given its own type.
constexpr std::array kNumpyTypes{NPY_UINT8,   NPY_UINT16, NPY_FLOAT32, NPY_FLOAT16,
                                 NPY_UINT16,  NPY_INT32,  NPY_UINT32,  NPY_INT64,
                                 NPY_FLOAT64, NPY_INT8,   NPY_INT16,   NPY_UINT64};

/// The opaque NumPy type that holds bfloat16 values.
nb::object bfloat16_dtype() { return package_attribute("pixlane._arrays", "BFLOAT16"); }

std::optional<DType> dtype_of(PyArrayObject* array) {
  const int numpy_type = PyArray_TYPE(array);
  if (numpy_type == NPY_VOID &&
      bfloat16_dtype().equal(nb::handle(reinterpret_cast<PyObject*>(PyArray_DESCR(array))))) {
    return DType::kBfloat16;
  }
  if (numpy_type == NPY_BOOL) return DType::kUint8;
  if (numpy_type == NPY_LONGLONG) return DType::kInt64;  // The same as a long, by another name.
  if (numpy_type == NPY_ULONGLONG) return DType::kUint64;
  const auto* const found = std::ranges::find(kNumpyTypes, numpy_type);
  if (found == kNumpyTypes.end()) return std::nullopt;
  return static_cast<DType>(found - kNumpyTypes.begin());
}

Axes axes_in(PyArrayObject* array, DType dtype) {
  Axes axes{.data = static_cast<const std::byte*>(PyArray_DATA(array)),
            .count = static_cast<size_t>(PyArray_NDIM(array)),
            .dtype = dtype,
            .byte_swapped = PyArray_ISBYTESWAPPED(array),
            .is_bool = PyArray_ISBOOL(array)};
  for (size_t i = 0; i < std::min(axes.count, kMostAxes); ++i) {
    axes.lengths[i] = PyArray_DIMS(array)[i];
    axes.strides[i] = PyArray_STRIDES(array)[i];
  }
  return axes;
}

/// Whether an array with many channels is more likely (channels, height, width), or a batch of
/// gray images. One whose last axis is the outermost in memory has had its channels moved there.
bool seems_to_end_in_width(const ImageView& image) {
  const auto [first, second, last, dtype, layout] = image.shape;
  const Strides& strides = image.strides;
  const bool is_by_planes =
      std::abs(strides.channel_bytes) > std::max(first > 1 ? std::abs(strides.row_bytes) : 0,
                                                 second > 1 ? std::abs(strides.pixel_bytes) : 0);
  if (last <= kKernelChannels || first == 0 || is_by_planes) return false;
  const int64_t shorter_side = std::min<int64_t>(second, last);
  const bool has_few_rows = 4 * first <= shorter_side || (first <= 4 && shorter_side >= 8);
  const bool ends_in_squares = second == last && first != second && last > 16;
  return has_few_rows || ends_in_squares;
}

}  // namespace

void import_numpy() {
  if (_import_array() < 0) throw nb::python_error();
}

/// Returns false unless the owner is a `DeviceArray` or a usable DLPack tensor.
bool Borrowed::hold_tensor(const Purpose& purpose, nb::handle ordered) {
  const bool is_ours = nb::isinstance<DeviceArray>(owner_);
  if (!is_ours && !nb::hasattr(owner_, "__dlpack__")) return false;
  if (const auto on_device =
          is_ours ? nb::cast<DeviceArray>(owner_) : import_tensor(owner_, purpose, ordered)) {
    memory_ = on_device->memory;
    axes_ = on_device->axes;
    if (!axes_.suits(purpose)) fail_for_dtype(owner_, purpose);
    return true;
  }
  nb::ndarray<> changeable;
  if ((purpose.writable && !nb::try_cast(owner_, changeable, /*convert=*/false)) ||
      !nb::try_cast(owner_, tensor_, /*convert=*/false)) {
    return false;
  }
  if (tensor_.device_type() != nb::device::cpu::value &&
      tensor_.device_type() != nb::device::cuda_host::value) {
    fail<DeviceError>("{} is on a device, but its __dlpack_device__ does not say which",
                      purpose.name);
  }
  const std::optional<Axes> axes = Axes::of(tensor_);
  if (!axes || !axes->suits(purpose)) fail_for_dtype(owner_, purpose);
  axes_ = *axes;
  return true;
}

void Borrowed::hold(nb::handle object, const Purpose& purpose, nb::handle ordered) {
  owner_ = nb::borrow(object);
  if (!PyArray_Check(object.ptr())) {
    if (hold_tensor(purpose, ordered)) return;
    if (purpose.writable) {
      fail("out is of type {}; it must be a writable array", class_name(object));
    }
    const nb::tuple pair(package_attribute("pixlane._arrays", "array_and_alpha")(object));
    owner_ = pair[0];
    if (!pair[1].is_none()) alpha_ = nb::cast<bool>(pair[1]);
  }
  auto* const array = reinterpret_cast<PyArrayObject*>(owner_.ptr());
  if (purpose.writable && !PyArray_ISWRITEABLE(array)) fail("out is read-only");
  const std::optional<DType> dtype = dtype_of(array);
  if (!dtype) fail_for_dtype(owner_, purpose);
  axes_ = axes_in(array, *dtype);
  if (!axes_.suits(purpose)) fail_for_dtype(owner_, purpose);
}

void Borrowed::set_view(size_t first_axis, Layout layout, std::string_view name) {
  if (axes_.count != first_axis + 2 && axes_.count != first_axis + 3) {
    fail("{} has shape {}; it must be ({}height, width) or ({}{})", name,
         attribute_text(owner_, "shape"), first_axis > 0 ? "count, " : "",
         first_axis > 0 ? "count, " : "",
         layout == Layout::kChw ? "channels, height, width" : "height, width, channels");
  }
  view_ = axes_.view(first_axis, layout);
  if (axes_.is_bool) view_.shape.dtype = DType::kBool;
}

void Borrowed::set_image() {
  set_view(0, Layout::kHwc, kImage.name);
  if (seems_to_end_in_width(view_)) {
    fail(
        "the image has shape {}, so it has {} channels, but it looks like (channels, height, "
        "width) or a batch; move the channels last, or use a pipeline's batch. If they are last, "
        "pass numpy.asfortranarray(image)",
        axes_tuple(view_.shape), view_.shape.channels);
  }
  view_.alpha = alpha_;
  source_ = ImageView(view_);
}

Borrowed Borrowed::image(nb::handle object, const Purpose& purpose) {
  Borrowed held;
  held.hold(object, purpose);
  held.set_image();
  return held;
}

Borrowed Borrowed::masks(nb::handle object) {
  if (PyBytes_Check(object.ptr()) || is_path(object)) return source(object);
  Borrowed held;
  held.hold(object, kMask);
  if (held.axes_.count != 2 && held.axes_.count != 3) {
    fail("the masks have shape {}; it must be (height, width) or (count, height, width)",
         attribute_text(held.owner_, "shape"));
  }
  held.set_view(0, Layout::kChw, kMask.name);
  held.source_ = ImageView(held.view_);
  return held;
}

Borrowed Borrowed::array(nb::handle object) {
  Borrowed held;
  held.hold(object, kAnyArray);
  if (held.axes_.count > kMostAxes) {
    fail("the array has {} axes; it must have at most {}", held.axes_.count, kMostAxes);
  }
  return held;
}

Borrowed Borrowed::operand(nb::handle object, const Purpose& purpose) {
  Borrowed held;
  held.hold(object, purpose);
  if (held.axes_.count > 3) {
    fail("{} has {} axes; it must have one", purpose.name, held.axes_.count);
  }
  held.view_ = held.axes_.view(0, Layout::kHwc);
  return held;
}

Borrowed Borrowed::source(nb::handle object, const Purpose& purpose, nb::handle ordered) {
  Borrowed held;
  const bool is_array = PyArray_Check(object.ptr()) || nb::isinstance<DeviceArray>(object);
  if (PyBytes_Check(object.ptr())) {
    const auto bytes = nb::borrow<nb::bytes>(object);
    held.owner_ = bytes;
    held.source_ = std::as_bytes(std::span(bytes.c_str(), bytes.size()));
  } else if (!is_array && is_path(object)) {
    held.source_ = to_path(object);
  } else {
    held.hold(is_array ? nb::borrow(object)
                       : package_attribute("pixlane._arrays", "unwrap_bytes")(object),
              purpose, ordered);
    const Axes& axes = held.axes_;
    if (axes.count == 1 && axes.dtype == DType::kUint8 && !axes.is_bool && axes.contiguous() &&
        axes.memory == nullptr) {
      held.source_ = std::span(axes.data, axes.lengths[0]);
    } else {
      held.set_image();
    }
  }
  return held;
}

Borrowed Borrowed::out(nb::handle object, std::optional<Layout> layout, bool holds_bfloat16,
                       bool batched) {
  Borrowed held;
  held.hold(object, layout ? kImageOut : kOut);
  if (holds_bfloat16 && held.axes_.dtype == DType::kUint16) held.axes_.dtype = DType::kBfloat16;
  const size_t first = batched ? 1 : 0;
  if (!layout && held.axes_.count >= first && held.axes_.count < first + 2) {
    held.view_ = held.axes_.view(first, Layout::kHwc);
  } else {
    held.set_view(first, layout.value_or(Layout::kHwc), "out");
  }
  if (batched && !held.axes_.contiguous()) fail("a batch's out must be contiguous");
  return held;
}

Borrowed Borrowed::out_of(nb::handle object, std::span<const Step> steps, bool batched) {
  if (ends_in_measure(steps)) return out(object, std::nullopt, false, batched);
  const ToTensor* tensor = tensor_step(steps);
  const Layout usual = has_planar_function(steps) ? Layout::kChw : Layout::kHwc;
  return out(object, tensor != nullptr ? tensor->layout : usual,
             tensor != nullptr && tensor->dtype == DType::kBfloat16, batched);
}

bool is_numpy_array(nb::handle object) { return PyArray_CheckExact(object.ptr()); }

std::optional<ImageView> plain_view_of(nb::handle object) {
  if (!is_numpy_array(object)) return std::nullopt;
  auto* const array = reinterpret_cast<PyArrayObject*>(object.ptr());
  const int type = PyArray_TYPE(array);
  if (type != NPY_UINT8 && type != NPY_UINT16 && type != NPY_FLOAT32) return std::nullopt;
  const Axes axes = axes_in(array, dtype_of(array).value_or(DType::kUint8));
  if (axes.count != 2 && axes.count != 3) return std::nullopt;
  const ImageView view = axes.view(0, Layout::kHwc);
  return seems_to_end_in_width(view) ? std::nullopt : std::optional(view);
}

nb::object to_array(const Image& owner, const Axes& axes) {
  if (axes.memory != nullptr) return nb::cast(DeviceArray{axes.memory->shared_from_this(), axes});
  std::array<npy_intp, kMostAxes> lengths{};
  std::ranges::copy(axes.lengths, lengths.begin());
  auto* const pixels = const_cast<std::byte*>(axes.data);
  const int type = axes.is_bool ? NPY_BOOL : kNumpyTypes[static_cast<size_t>(axes.dtype)];
  nb::object array = nb::steal(
      PyArray_SimpleNewFromData(static_cast<int>(axes.count), lengths.data(), type, pixels));
  if (!array.is_valid()) throw nb::python_error();
  if (pixels != nullptr) {
    nb::capsule keeper(new Image(owner),
                       [](void* held) noexcept { delete static_cast<Image*>(held); });
    if (PyArray_SetBaseObject(reinterpret_cast<PyArrayObject*>(array.ptr()),
                              keeper.release().ptr()) < 0) {
      throw nb::python_error();
    }
  }
  if (axes.dtype != DType::kBfloat16) return array;
  return array.attr("view")(bfloat16_dtype(),
                            package_attribute("pixlane._arrays", "Bfloat16Array"));
}

nb::ndarray<nb::numpy, const uint8_t> arrow_bytes(const nb::capsule& capsule) {
  /// The first members of `ArrowArray` in Arrow's C data interface.
  struct ArrowArray {
    int64_t length, null_count, offset, buffer_count, child_count;
    const void* const* buffers;
    const ArrowArray* const* children;
  };
  const auto* list = static_cast<const ArrowArray*>(capsule.data("arrow_array"));
  if (list->child_count != 1 || list->offset != 0 || list->children[0]->buffer_count != 2) {
    throw nb::value_error("the array is not of lists of bytes");
  }
  const ArrowArray& values = *list->children[0];
  return {static_cast<const uint8_t*>(values.buffers[1]) + values.offset,
          {static_cast<size_t>(values.length)},
          capsule};
}

nb::object bfloat16_tensor(const nb::ndarray<uint16_t, nb::device::cpu>& bits) {
  const std::vector<size_t> lengths(bits.shape_ptr(), bits.shape_ptr() + bits.ndim());
  using Held = nb::ndarray<uint16_t, nb::device::cpu>;
  const nb::capsule owner(new Held(bits),
                          [](void* held) noexcept { delete static_cast<Held*>(held); });
  return nb::cast(nb::ndarray<nb::array_api>(bits.data(), lengths.size(), lengths.data(), owner,
                                             bits.stride_ptr(), dlpack_type(DType::kBfloat16),
                                             nb::device::cpu::value));
}

}  // namespace pixlane::python
