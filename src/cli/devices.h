// `pixlane devices`.
#pragma once

#include "cli/request.h"

namespace pixlane::cli {

/// Returns the number of checks that failed.
int64_t run(const DevicesRequest& request);

}  // namespace pixlane::cli
