// The plans of the last few calls of operators on small images.
#pragma once

#include <nanobind/nanobind.h>

#include "pixlane/image.h"

namespace pixlane::python {

/// Returns the result if this call has been made before, on an image of the same shape. Otherwise
/// it returns an invalid object. `name` and `values` are those of `to_step`.
nanobind::object repeat_call(nanobind::handle name, const nanobind::tuple& values,
                             const ImageView& image, nanobind::handle out);

/// Takes note of a call that has succeeded.
void note_call(nanobind::handle name, const nanobind::tuple& values, const ImageView& image);

}  // namespace pixlane::python
