// Users' own kernels.
#pragma once

#include <nanobind/nanobind.h>

namespace pixlane::python {

void bind_kernels(nanobind::module_& module);

}  // namespace pixlane::python
