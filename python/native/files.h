// Files' headers and pages, and writing them.
#pragma once

#include <nanobind/nanobind.h>

namespace pixlane::python {

void bind_files(nanobind::module_& module);

}  // namespace pixlane::python
