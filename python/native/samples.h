// The sample index, as `pixlane.ray` uses it.
#pragma once

#include <nanobind/nanobind.h>

#include <string>
#include <vector>

namespace pixlane::python {

/// Encodes paths, or labels that may be folders' names, as the file system does.
std::vector<std::string> to_names(const nanobind::list& objects);

nanobind::list to_strs(const std::vector<std::string>& names);

void bind_samples(nanobind::module_& module);

}  // namespace pixlane::python
