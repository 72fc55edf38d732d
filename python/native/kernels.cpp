#include "kernels.h"

#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>

#include "arrays.h"
#include "core/fail.h"
#include "core/os/file.h"
#include "device/signature.h"
#include "interpreter.h"
#include "pixlane/kernel.h"

namespace pixlane::python {
namespace {

using detail::fail;

/// `held` keeps what it borrows.
KernelArgument argument_of(nb::handle object, std::vector<Borrowed>& held) {
  if (PyFloat_Check(object.ptr())) return nb::cast<double>(object);
  if (PyLong_Check(object.ptr())) {
    if (int64_t number = 0; nb::try_cast(object, number)) return number;
    if (uint64_t number = 0; nb::try_cast(object, number)) return number;
    fail("it is too large for 64 bits");
  }
  if (!nb::hasattr(object, "__dlpack__")) {
    fail("it is of type {}; it must be a number, or an array on the device", class_name(object));
  }
  const Axes& axes = held.emplace_back(Borrowed::array(object)).axes();
  if (axes.memory != nullptr && !axes.contiguous()) {
    fail("it must be contiguous; to_device gives such a copy");
  }
  MutableImageView flat(const_cast<std::byte*>(axes.data),
                        {1, axes.bytes() / size_of(axes.dtype), 1, axes.dtype, Layout::kVector});
  flat.memory = axes.memory;
  return flat;
}

/// Times it if there are `repeats`.
double launch(const DeviceKernel& kernel, int64_t threads, const nb::list& objects,
              std::optional<int> repeats) {
  std::vector<Borrowed> held;
  std::vector<KernelArgument> arguments;
  for (const nb::handle object : objects) {
    try {
      arguments.push_back(argument_of(object, held));
    } catch (const Error&) {
      detail::rethrow_about(fmt::format("argument {}", arguments.size() + 1));
    }
  }
  double seconds = 0;
  without_gil([&] {
    if (repeats) {
      seconds = kernel.time(threads, arguments, *repeats);
    } else {
      kernel.launch(threads, arguments);
    }
  });
  return seconds;
}

nb::object compile(const nb::bytes& source, std::string_view name, std::string_view device,
                   int group_size, const std::map<std::string, std::string>& defines,
                   const nb::bytes& file) {
  const std::string_view text(source.c_str(), source.size());
  const KernelOptions options{group_size, defines, file.c_str()};
  std::unique_ptr<DeviceKernel> kernel;
  without_gil([&] { kernel = std::make_unique<DeviceKernel>(text, name, device, options); });
  return nb::cast(*kernel, nb::rv_policy::copy);
}

/// `like` is an array of the type, and of the lengths but for its strides.
nb::object zeros_like(nb::handle like, std::string_view device) {
  const Axes axes = Borrowed::array(like).axes();
  Image storage;
  without_gil([&] { storage = zeros({1, std::max<int64_t>(axes.bytes(), 1)}, device); });
  return to_array(storage, axes.stored_in(storage));
}

}  // namespace

void bind_kernels(nb::module_& module) {
  using namespace nb::literals;
  nb::class_<DeviceKernel>(module, "DeviceKernel")
      .def_static("compile", compile)
      .def("device", &DeviceKernel::device)
      .def("launch", launch, "threads"_a, "arguments"_a, "repeats"_a.none());
  module.def("read_source", [](nb::handle path) {
    const std::string text = detail::read_text(to_path(path), detail::kMostSourceBytes);
    return nb::bytes(text.data(), text.size());
  });
  module.def("zeros_like", zeros_like);
}

}  // namespace pixlane::python
