// Batches whose samples are not read from their own paths.
#pragma once

#include <span>

#include "core/activity.h"
#include "core/function_ref.h"
#include "pipeline/prepare.h"
#include "pixlane/pipeline.h"

namespace pixlane::detail {

/// Returns a task with what to read for the source at a position. Errors still name that source.
using Supplier = FunctionRef<Task(size_t position)>;

/// A source that has no path is named by its position.
std::string name_of_source(std::span<const Source> sources, size_t position);

/// If `times` is not null, each thread adds to it.
Batch run_batch(Program& program, std::span<const Source> sources, const BatchOptions& options,
                Supplier supplier, ActivityTimes* times = nullptr);

}  // namespace pixlane::detail
