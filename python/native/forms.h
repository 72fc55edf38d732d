// The types and shapes that a pipeline's results can have, found without reading a file.
#pragma once

#include <nanobind/nanobind.h>

namespace pixlane::python {

namespace nb = nanobind;

void bind_forms(nb::module_& module);

}  // namespace pixlane::python
