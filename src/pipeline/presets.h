// Ready-made pipelines.
#pragma once

#include <string_view>
#include <vector>

#include "pixlane/operators.h"

namespace pixlane::detail {

std::vector<std::string_view> preset_names();

/// Throws, with a suggestion, if there is none of that name.
std::vector<Step> preset_steps(std::string_view name);

}  // namespace pixlane::detail
