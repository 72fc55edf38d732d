// What the colour operators and `ColorJitter` lower through.
#pragma once

#include <vector>

#include "ops/chain.h"
#include "stages/adjust/adjust.h"

namespace pixlane::detail {

/// Adds one stage for them all on the colours, and one on each band. Saturation and hue leave a
/// gray image as it is, and refuse one of several bands.
void lower_adjustments(std::vector<Adjustment> adjustments, Chain& chain);

}  // namespace pixlane::detail
