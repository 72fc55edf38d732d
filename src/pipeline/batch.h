// Batches whose samples are not read from their own paths.
#pragma once

#include <span>

#include "core/function_ref.h"
#include "pixlane/pipeline.h"

namespace pixlane::detail {

/// Calls `use` with what to read for the source at a position. Errors still name that source.
using Supplier = FunctionRef<void(size_t position, FunctionRef<void(const Source&)> use)>;

Batch run_batch(Program& program, std::span<const Source> sources, const BatchOptions& options,
                Supplier supplier);

}  // namespace pixlane::detail
