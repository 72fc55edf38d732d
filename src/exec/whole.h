// The whole-image executor: the oracle that the others are tested against.
#pragma once

#include "exec/plan.h"

namespace pixlane::detail {

/// Reads all of the input, then runs each stage's scalar reference on a whole image, on one thread.
void run_whole(const Plan& plan, const Input& input, const MutableImageView& out);

}  // namespace pixlane::detail
