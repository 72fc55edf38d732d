// `pixlane halftone-quality`.
#pragma once

#include "cli/request.h"

namespace pixlane::cli {

/// Returns 0.
int64_t run(const QualityRequest& request);

}  // namespace pixlane::cli
