// `pixlane check`.
#pragma once

#include "cli/request.h"

namespace pixlane::cli {

/// Decodes every input whole, and prints what is wrong or unusual about each. Returns the number
/// that are damaged or cannot be read.
int64_t run(const CheckRequest& request);

}  // namespace pixlane::cli
