// The loader, and the data sets that the package gives it.
#pragma once

#include <nanobind/nanobind.h>

namespace pixlane::python {

void bind_loader(nanobind::module_& module);

}  // namespace pixlane::python
