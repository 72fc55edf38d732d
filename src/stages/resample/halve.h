// Halving uint16 and floats, which is common enough to have a kernel of its own.
#pragma once

#include "stages/resample/plan.h"

namespace pixlane::detail {

/// Whether the plan sums in floats, and each output is the mean of its own square of four pixels.
bool only_halves(const ResamplePlan& plan);

/// Gives the bytes that both passes would. The views are packed.
void halve(const ImageView& in, const MutableImageView& out);

}  // namespace pixlane::detail
