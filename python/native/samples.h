// The samples of a source, for those who share them out among machines.
#pragma once

#include <nanobind/nanobind.h>

namespace pixlane::python {

namespace nb = nanobind;

void bind_samples(nb::module_& module);

}  // namespace pixlane::python
