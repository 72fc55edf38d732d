#pragma once

#include <exception>

#include "cli/request.h"

namespace pixlane::cli {

/// Thrown once a signal has come.
struct Interrupted : std::exception {
  bool can_resume = false;
};

/// Runs the steps over every input, and prints the summary. Returns the number of inputs that
/// failed and were skipped or marked; any other failure is thrown.
int64_t run(const Request& request);

}  // namespace pixlane::cli
