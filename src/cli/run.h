#pragma once

#include "cli/request.h"

namespace pixlane::cli {

/// Runs the steps over every input, and prints the summary. Returns the number of inputs that
/// failed and were skipped or marked; any other failure is thrown.
int64_t run(const Request& request);

}  // namespace pixlane::cli
