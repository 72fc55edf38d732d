// `pixlane step-wedge`: patches of gray to print and measure.
#pragma once

#include "cli/request.h"

namespace pixlane::cli {

/// Returns 0.
int64_t run(const WedgeRequest& request);

}  // namespace pixlane::cli
