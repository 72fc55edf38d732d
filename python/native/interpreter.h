// Living with the interpreter: its lock, its signals, its strings and its exceptions.
#pragma once

#include <nanobind/nanobind.h>

#include <exception>
#include <filesystem>
#include <string>
#include <string_view>

#include "core/function_ref.h"

namespace pixlane::python {

namespace nb = nanobind;

/// Runs `work` with the GIL released. Signal handlers still run, and may stop it by raising.
void without_gil(detail::FunctionRef<void()> work);

/// Runs `work` with the GIL, from any thread that does not hold it or does.
void with_gil(detail::FunctionRef<void()> work);

/// Decodes as the file system does, so that any file name survives.
nb::str to_str(std::string_view text);
bool is_path(nb::handle object);
std::filesystem::path to_path(nb::handle object);

/// The Python exception for a `pixlane::Error`. Anything else is rethrown.
nb::object to_exception(const std::exception_ptr& error);

/// The attribute as `str` prints it, or "unknown".
std::string attribute_text(nb::handle object, const char* name);

/// The name of the object's type for a message, such as `list` or `numpy.ndarray`.
std::string class_name(nb::handle object);

/// A function or class of a Python module.
nb::object package_attribute(const char* module, const char* name);

}  // namespace pixlane::python
