#include "interpreter.h"

#include <unistd.h>

#include <chrono>
#include <optional>

#include "core/fail.h"
#include "core/interrupt.h"
#include "core/threads.h"

namespace pixlane::python {
namespace {

/// A daemon thread that wants the GIL while the interpreter exits is unwound by force, which
/// aborts the process when it meets C++ frames. It waits for the end instead.
void take_gil(PyThreadState* state) noexcept {
  try {
    PyEval_RestoreThread(state);
  } catch (...) {
    for (;;) pause();
  }
}

nb::object checked(PyObject* result) {
  if (result == nullptr) throw nb::python_error();
  return nb::steal(result);
}

/// Only the main thread runs signal handlers. After a fork, that is the thread that forked.
bool handles_signals() {
  static std::optional<uint64_t> token;
  static uint64_t main_thread = 0;
  if (token != detail::fork_token()) {
    main_thread = nb::cast<uint64_t>(package_attribute("threading", "main_thread")().attr("ident"));
    token = detail::fork_token();
  }
  return PyThread_get_thread_ident() == main_thread;
}

}  // namespace

void without_gil(detail::FunctionRef<void()> work) {
  using Clock = std::chrono::steady_clock;
  constexpr auto kSignalInterval = std::chrono::milliseconds(50);
  /// The Python error stays set in the thread's state while the work unwinds.
  struct Signalled : std::exception {};

  auto next_check = handles_signals() ? Clock::now() + kSignalInterval : Clock::time_point::max();
  PyThreadState* const state = PyEval_SaveThread();
  const auto check_signals = [&] {
    if (Clock::now() < next_check) return;
    take_gil(state);
    const bool raised = PyErr_Occurred() != nullptr || PyErr_CheckSignals() != 0;
    PyEval_SaveThread();
    if (raised) throw Signalled();
    next_check = Clock::now() + kSignalInterval;
  };
  std::exception_ptr error;
  try {
    const detail::InterruptScope scope(check_signals);
    work();
  } catch (...) {
    error = std::current_exception();
  }
  take_gil(state);
  if (PyErr_Occurred() != nullptr) throw nb::python_error();
  if (error) std::rethrow_exception(error);
}

void with_gil(detail::FunctionRef<void()> work) {
  std::optional<nb::gil_scoped_acquire> gil;
  try {
    gil.emplace();
  } catch (...) {
    for (;;) pause();  // As in `take_gil`.
  }
  work();
}

nb::str to_str(std::string_view text) {
  const Py_ssize_t length = std::ssize(text);
  return nb::borrow<nb::str>(checked(PyUnicode_DecodeFSDefaultAndSize(text.begin(), length)));
}

bool is_path(nb::handle object) {
  return nb::isinstance<nb::str>(object) || nb::hasattr(object, "__fspath__");
}

std::filesystem::path to_path(nb::handle object) {
  if (!is_path(object) && !nb::isinstance<nb::bytes>(object)) {
    detail::fail("path is of type {}; it must be a string or a path object", class_name(object));
  }
  nb::object name = checked(PyOS_FSPath(object.ptr()));
  if (nb::isinstance<nb::str>(name)) name = checked(PyUnicode_EncodeFSDefault(name.ptr()));
  const auto bytes = nb::borrow<nb::bytes>(name);
  const std::string_view text(bytes.c_str(), bytes.size());
  if (text.find('\0') != std::string_view::npos) detail::fail("a path cannot hold a zero byte");
  return text;
}

std::string attribute_text(nb::handle object, const char* name) {
  return nb::str(nb::getattr(object, name, nb::str("unknown"))).c_str();
}

std::string class_name(nb::handle object) {
  // The stable ABI hides `tp_name`, which includes the module only for a type written in C.
  const std::string name = attribute_text(object.type(), "__name__");
  const std::string module = attribute_text(object.type(), "__module__");
  const bool in_c = (PyType_GetFlags(Py_TYPE(object.ptr())) & Py_TPFLAGS_IMMUTABLETYPE) != 0;
  return in_c && module != "builtins" ? fmt::format("{}.{}", module, name) : name;
}

nb::object package_attribute(const char* module, const char* name) {
  return nb::module_::import_(module).attr(name);
}

nb::object to_exception(const std::exception_ptr& error) {
  const auto with_fields = [](const nb::object& exception, const Error& cause) {
    exception.attr("source") = to_str(cause.source());
    exception.attr("reason") = to_str(cause.reason());
    return exception;
  };
  const auto make = [&](const char* name, const Error& cause) {
    return with_fields(package_attribute("pixlane._errors", name)(to_str(cause.what())), cause);
  };
  try {
    std::rethrow_exception(error);
  } catch (const FileError& cause) {
    return with_fields(
        package_attribute("pixlane._errors", "file_error")(
            cause.code().value(), to_str(cause.path().native()), to_str(cause.reason())),
        cause);
  } catch (const InvalidArgument& cause) {
    return make("InvalidArgument", cause);
  } catch (const DecodeError& cause) {
    return make("DecodeError", cause);
  } catch (const LimitError& cause) {
    return make("LimitError", cause);
  } catch (const DeviceError& cause) {
    return make("DeviceError", cause);
  } catch (const Error& cause) {
    return make("Error", cause);
  } catch (const std::bad_alloc&) {
    return make("LimitError", detail::out_of_memory());
  }
}

}  // namespace pixlane::python
