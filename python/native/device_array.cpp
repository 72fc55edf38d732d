#include "device_array.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>

#include "arrays.h"
#include "core/fail.h"
#include "core/views.h"
#include "device/cuda/nvrtc.h"
#include "device/registry.h"
#include "device/transfer.h"
#include "dlpack.h"
#include "interpreter.h"
#include "pipeline/dispatcher.h"

namespace pixlane::python {

using namespace detail;
using namespace nb::literals;

namespace {

MutableImageView start_of(const Axes& axes) {
  MutableImageView start(const_cast<std::byte*>(axes.data), {});
  start.memory = axes.memory;
  return start;
}

/// `to` is contiguous.
void copy_array(const Axes& from, const Axes& to) {
  if (from.bytes() == 0) return;
  if (from.contiguous() && !from.byte_swapped) {
    copy_bytes(start_of(from), start_of(to), from.bytes());
    return;
  }
  if (from.count <= 2 || (from.count == 3 && from.lengths[2] <= kKernelChannels)) {
    move_pixels(from.view(0, Layout::kHwc), to.view(0, Layout::kHwc));
    return;
  }
  for (int64_t i = 0; i < from.lengths[0]; ++i) copy_array(from[i], to[i]);
}

/// A contiguous copy on `device`, or on the host if that is null.
nb::object copy_of(const Axes& axes, Device* device) {
  Image storage;
  without_gil([&] {
    storage = new_image({1, std::max<int64_t>(axes.bytes(), 1)}, device);
    copy_array(axes, axes.stored_in(storage));
  });
  return to_array(storage, axes.stored_in(storage));
}

nb::object move_array(nb::handle object, std::string_view name) {
  Device* const device = find_device(name);
  const Borrowed held = Borrowed::array(object);
  const Axes& axes = held.axes();
  if (device == nullptr || device_of(start_of(axes)) != device || !axes.contiguous()) {
    return copy_of(axes, device);
  }
  if (nb::isinstance<DeviceArray>(object)) return nb::borrow(object);
  axes.memory->share();  // It now outlives the call that it was lent for.
  return nb::cast(DeviceArray{axes.memory->shared_from_this(), axes});
}

/// For a batch that is one tensor: importing it once is far quicker than importing each item.
nb::object split_tensor(nb::handle object) {
  const std::optional<DeviceArray> tensor = nb::isinstance<DeviceArray>(object)
                                                ? nb::cast<DeviceArray>(object)
                                                : import_tensor(object, kImageOrMask);
  if (!tensor) return nb::none();
  if (tensor->axes.count < 3 || tensor->axes.count > 4) {
    fail("sources has {} axes; it must be a list, or an array of images", tensor->axes.count);
  }
  nb::list items;
  for (int64_t i = 0; i < tensor->axes.lengths[0]; ++i) {
    items.append(DeviceArray{tensor->memory, tensor->axes[i]});
  }
  return items;
}

int64_t length_of(const DeviceArray& array) {
  if (array.axes.count == 0) throw nb::type_error("the DeviceArray has no axes; use float() on it");
  return array.axes.lengths[0];
}

DeviceArray part_of(const DeviceArray& array, nb::handle index) {
  Axes axes = array.axes;
  const int64_t length = length_of(array);
  if (nb::isinstance<nb::slice>(index)) {
    const auto [start, stop, step, count] = nb::borrow<nb::slice>(index).compute(length);
    if (step == 1) {
      if (count > 0) axes.data += start * axes.strides[0];
      axes.lengths[0] = static_cast<int64_t>(count);
      return {array.memory, axes};
    }
  } else if (PyIndex_Check(index.ptr()) != 0 && axes.count > 1) {
    const int64_t i = PyNumber_AsSsize_t(index.ptr(), nullptr);
    if (PyErr_Occurred() == nullptr) {
      if (i >= -length && i < length) return {array.memory, axes[i < 0 ? i + length : i]};
      throw nb::index_error(
          fmt::format("index {} is out of range for {} items", i, length).c_str());
    }
    PyErr_Clear();  // An array of indices.
  }
  fail(
      "a DeviceArray gives only views: a slice without a step on its first axis, or one index "
      "there if it has other axes; for more, use pixlane.crop, pixlane.to_numpy or another "
      "library's from_dlpack");
}

/// Sets DLPack's IS_COPIED, which a capsule from before version 1.0 has no place for.
nb::object marked_as_copy(nb::object capsule) {
  struct Head {
    std::array<uint32_t, 2> version;
    void* manager;
    void (*deleter)(void*);
    uint64_t flags;
  };
  constexpr const char* kName = "dltensor_versioned";
  constexpr uint64_t kIsCopied = 2;
  if (PyCapsule_IsValid(capsule.ptr(), kName) != 0) {
    static_cast<Head*>(PyCapsule_GetPointer(capsule.ptr(), kName))->flags |= kIsCopied;
  }
  return capsule;
}

nb::object to_dlpack(const DeviceArray& array, std::optional<intptr_t> stream,
                     nb::handle max_version, std::optional<std::pair<int, int>> dl_device,
                     std::optional<bool> copy) {
  if (dl_device && dl_device->first == nb::device::cpu::value && copy != false) {
    const nb::object fetched = copy_of(array.axes, nullptr);
    return max_version.is_none()
               ? fetched.attr("__dlpack__")()
               : marked_as_copy(fetched.attr("__dlpack__")("max_version"_a = max_version));
  }
  if (dl_device && *dl_device != dlpack_device(array)) {
    throw nb::buffer_error("the array is on another device; move it with pixlane.to_device");
  }
  // PyTorch 2.16 frees a capsule twice when it finds that it cannot use it.
  if (!dl_device && array.memory->device().backend() == Backend::kOpencl) {
    throw nb::buffer_error(
        "an array on OpenCL is a cl_mem, which few libraries can use; fetch it with "
        "pixlane.to_numpy, or ask for the buffer with dl_device=array.__dlpack_device__()");
  }
  if (copy != true) return export_tensor(array, stream, max_version);
  const auto copied = nb::cast<DeviceArray>(copy_of(array.axes, &array.memory->device()));
  return marked_as_copy(export_tensor(copied, stream, max_version));
}

nb::object to_numpy(const DeviceArray& array, nb::handle dtype, std::optional<bool> copy) {
  if (copy == false) {
    fail("an array on {} cannot become a NumPy array without a copy",
         name_of(&array.memory->device()));
  }
  const nb::object fetched = copy_of(array.axes, nullptr);
  return dtype.is_none() ? fetched : fetched.attr("astype")(dtype, "copy"_a = false);
}

nb::object numpy_dtype_of(const DeviceArray& array) {
  const nb::object name = to_str(array.axes.is_bool ? "bool" : word(array.axes.dtype));
  return array.axes.dtype == DType::kBfloat16 ? name : package_attribute("numpy", "dtype")(name);
}

constexpr const char* kDoc = R"(A contiguous array on a CUDA or OpenCL device.

Pixlane's functions take it, ``torch.from_dlpack`` and the like share it without a copy, and
`to_numpy` fetches it. An index or a slice of its first axis is a view.)";

void bind_array(const nb::module_& module) {
  nb::class_<DeviceArray> type(module, "DeviceArray", kDoc);
  type.attr("__module__") = "pixlane";
  type.def_prop_ro("shape", [](const DeviceArray& self) { return self.axes.shape(); })
      .def_prop_ro("ndim", [](const DeviceArray& self) { return self.axes.count; })
      .def_prop_ro("nbytes", [](const DeviceArray& self) { return self.axes.bytes(); })
      .def_prop_ro("dtype", numpy_dtype_of, "A NumPy type, or the string 'bfloat16'.")
      .def_prop_ro("device",
                   [](const DeviceArray& self) { return name_of(&self.memory->device()); })
      .def("__len__", length_of)
      .def("__float__",
           [](const DeviceArray& self) { return nb::float_(copy_of(self.axes, nullptr)); })
      .def("__iter__", [](nb::handle self) { return nb::steal(PySeqIter_New(self.ptr())); })
      .def("__getitem__", part_of, "index"_a.none())
      .def("__repr__",
           [](const DeviceArray& self) {
             return nb::str("DeviceArray(shape={}, dtype={}, device={!r})")
                 .format(self.axes.shape(), numpy_dtype_of(self), name_of(&self.memory->device()));
           })
      .def("__reduce__",
           [](const DeviceArray& /*self*/) {
             fail("a DeviceArray cannot be pickled; use pixlane.to_numpy");
           })
      .def("__array__", to_numpy, "dtype"_a = nb::none(), "copy"_a = nb::none())
      .def("__dlpack_device__", dlpack_device)
      .def("__dlpack__", to_dlpack, nb::kw_only(), "stream"_a = nb::none(),
           "max_version"_a = nb::none(), "dl_device"_a = nb::none(), "copy"_a = nb::none());
}

nb::list list_devices() {
  std::vector<DeviceInfo> found;
  without_gil([&] { found = devices(); });
  nb::list all;
  for (const DeviceInfo& info : found) {
    all.append(nb::make_tuple(info.name, to_str(info.model), to_str(info.driver),
                              info.compute_units, info.memory_bytes, info.max_allocation_bytes,
                              info.local_memory_bytes, info.max_group_size, info.exact_floats));
  }
  return all;
}

}  // namespace

void bind_devices(nb::module_& module) {
  bind_array(module);
  module.def("devices", list_devices);
  module.def("move_array", move_array, "array"_a.none(), "device"_a);
  // The benchmarks' plain copy.
  module.def("copy_into", [](const DeviceArray& from, const DeviceArray& to) {
    without_gil([&] {
      copy_bytes(start_of(from.axes), start_of(to.axes),
                 std::min(from.axes.bytes(), to.axes.bytes()));
    });
  });
  module.def("split_tensor", split_tensor);
  module.def("synchronize",
             [](const std::string& device) { without_gil([&] { synchronize(device); }); });
  module.def("release_memory",
             [](const std::string& device) { without_gil([&] { release_memory(device); }); });
  module.def("finish_devices", [] { without_gil([] { finish_devices(); }); });
  module.def("set_package_folders", [](const nb::list& folders) {
    std::vector<std::filesystem::path> paths;
    for (const nb::handle folder : folders) paths.push_back(to_path(folder));
    cuda::set_package_folders(std::move(paths));
  });
}

}  // namespace pixlane::python
