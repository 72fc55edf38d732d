// Batches whose samples are not read from their own paths.
#pragma once

#include <span>

#include "core/function_ref.h"
#include "pipeline/prepare.h"
#include "pixlane/pipeline.h"

namespace pixlane::detail {

/// Returns a task with what to read for the source at a position. Errors still name that source.
using Supplier = FunctionRef<Task(size_t position)>;

Batch run_batch(Program& program, std::span<const Source> sources, const BatchOptions& options,
                Supplier supplier);

}  // namespace pixlane::detail
