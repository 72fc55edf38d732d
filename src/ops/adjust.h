// What the colour operators and `ColorJitter` lower through.
#pragma once

#include <vector>

#include "ops/chain.h"
#include "stages/adjust/adjust.h"

namespace pixlane::detail {

/// Adds one stage for them all. Those that mean nothing to a gray image are left out.
void lower_adjustments(std::vector<Adjustment> adjustments, Chain& chain);

}  // namespace pixlane::detail
