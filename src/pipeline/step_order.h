// Which steps may follow which.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "pixlane/step.h"

namespace pixlane::detail {

/// Returns the steps that one view goes through, which are all of them if there are no views.
std::vector<Step> steps_of_view(std::span<const Step> steps, size_t view);

/// Throws unless the checked steps make a pipeline. Returns how many of them work on one sample.
/// The rest work on a batch.
size_t check_order(std::span<const Step> steps);

/// Returns the `num_classes` that the mixing steps agree on, or 0 if there is no such step.
int64_t mixed_classes(std::span<const Step> steps);

}  // namespace pixlane::detail
