// Recipes: steps as JSON. Every version that has been released must go on loading.
#pragma once

#include <filesystem>

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "pixlane/step.h"

namespace pixlane::detail {

inline constexpr int kRecipeVersion = 1;
inline constexpr int64_t kMaxRecipeBytes = int64_t{4} << 20;

/// Returns checked steps. Errors say which step is at fault. The files that it names are in
/// `folder`.
std::vector<Step> parse_recipe(std::string_view text, const std::filesystem::path& folder = {});

/// Returns one line of JSON, with every default written out.
std::string format_step(const Step& step);
std::string format_recipe(std::span<const Step> steps);

}  // namespace pixlane::detail
