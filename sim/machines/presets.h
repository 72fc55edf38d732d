// The machines and the array programs that are built in.
#pragma once

#include <string>
#include <string_view>

namespace pixlane::sim {

/// The text of the preset `name`, whose file has that extension; or else of the file `name`.
std::string preset_or_file(const std::string& name, std::string_view extension);

}  // namespace pixlane::sim
