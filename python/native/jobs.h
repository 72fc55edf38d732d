// `run` and `check`.
#pragma once

#include <nanobind/nanobind.h>

namespace pixlane::python {

void bind_jobs(nanobind::module_& module);

}  // namespace pixlane::python
