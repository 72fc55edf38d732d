// Shortest paths and meshes.
#pragma once

#include <nanobind/nanobind.h>

namespace pixlane::python {

void bind_paths(nanobind::module_& module);

}  // namespace pixlane::python
