// The sample index, as `pixlane.ray` uses it.
#pragma once

#include <nanobind/nanobind.h>

#include <string>
#include <vector>

namespace pixlane::python {

/// Encodes paths, or labels that may be folders' names, as the file system does.
std::vector<std::string> to_names(const nanobind::list& objects);

void bind_samples(nanobind::module_& module);

}  // namespace pixlane::python
