// Which steps may follow which.
#pragma once

#include <span>

#include "pixlane/step.h"

namespace pixlane::detail {

/// Throws unless the checked steps make a pipeline. Returns how many of them work on one sample.
/// The rest work on a batch.
size_t check_order(std::span<const Step> steps);

/// Returns the `num_classes` that the mixing steps agree on, or 0 if there is no such step.
int64_t mixed_classes(std::span<const Step> steps);

}  // namespace pixlane::detail
