// Which outputs can hold a request's results.
#pragma once

#include "cli/request.h"

namespace pixlane::cli {

OutputKind kind_of(const std::string& output);

/// Throws unless the output suits the steps. Results that are not images go to .npy files.
void settle_format(Request& request);

}  // namespace pixlane::cli
