// Batches whose results are joined into named arrays.
#pragma once

#include "pipeline/batch.h"

namespace pixlane::detail {

/// Reads every header, and then runs each sample straight into its place. Without an `Outputs` step
/// it makes what that step's defaults would.
Batch run_to_outputs(Program& program, std::span<const Source> sources, const BatchOptions& options,
                     Supplier supplier, ActivityTimes* times = nullptr);

}  // namespace pixlane::detail
