// What the warps and their random forms lower through.
#pragma once

#include "ops/chain.h"
#include "pixlane/ops/warp.h"

namespace pixlane::detail {

/// As `op`, but about `centre` if that has an x and a y.
void lower_rotation(const Rotate& op, const Numbers& centre, Chain& chain);

double radians(double degrees);

}  // namespace pixlane::detail
