// The rules for steps that hold steps.
#pragma once

#include <cstdint>
#include <span>

#include "pixlane/step.h"

namespace pixlane::detail {

/// How deeply steps may be held.
inline constexpr int kMaxNesting = 8;
inline constexpr int64_t kMostHeldSteps = 4096;

/// Checks each step that `holder` holds, and that it may be held.
void check_held_steps(const Step& holder);

/// Whether a `Lambda` among the steps puts the channels first.
bool has_planar_function(std::span<const Step> steps);

/// Returns the most steps that one result can go through. Holders do not count.
int64_t most_steps_run(std::span<const Step> steps);

}  // namespace pixlane::detail
