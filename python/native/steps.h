// Steps to and from Python. A step crosses as its name and a tuple of its fields' values, in order.
#pragma once

#include <nanobind/nanobind.h>

#include <string_view>

#include "pixlane/files.h"
#include "pixlane/operators.h"

namespace pixlane::python {

namespace nb = nanobind;

/// The step is not yet checked.
Step to_step(std::string_view name, const nb::tuple& values);
nb::tuple values_of(const Step& step);

/// Takes the options that `given` has, by name. Any may be None.
WriteOptions to_write_options(const nb::dict& given);
KeptMetadata to_kept_metadata(nb::handle word);

/// Every operator's field list, from which the typed wrappers and the reference are generated.
nb::list describe_operators();

}  // namespace pixlane::python
