// `pixlane paths`.
#pragma once

#include "cli/request.h"

namespace pixlane::cli {

/// Returns 0.
int64_t run(const PathsRequest& request);

}  // namespace pixlane::cli
