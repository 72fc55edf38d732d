// Batches as Python gets them.
#pragma once

#include <nanobind/nanobind.h>

#include <map>

#include "pixlane/pipeline.h"

namespace pixlane::python {

namespace nb = nanobind;

/// Its images, positions, ok, errors and transforms. The images are None if they are `in_out`.
/// `own_errors` replace the batch's at the same positions.
nb::tuple to_tuple(const Batch& batch, const Pipeline& pipeline, bool in_out = false,
                   const std::map<size_t, nb::object>& own_errors = {});

nb::dict to_dict(std::span<const Tensor> tensors);

}  // namespace pixlane::python
