// What a list or a shard says that a sample shows.
#pragma once

#include <cstdint>
#include <string_view>
#include <variant>

namespace pixlane::detail {

/// None, a number, or the name of a class.
using Label = std::variant<std::monostate, int64_t, std::string_view>;

}  // namespace pixlane::detail
