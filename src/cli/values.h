// Parameters as they are typed on a command line.
#pragma once

#include <string>
#include <string_view>

#include "ops/registry.h"

namespace pixlane::cli {

/// "center_crop" as "center-crop".
std::string dashed(std::string_view name);

/// Translates options such as `on_error="skip", resume=True` to `--on-error skip --resume`.
std::string as_flags(std::string_view options);

/// Reads "3", "0.5", "3/4", "224x224", "0.5,0.5", "[1, 2]" or a word. Text that makes no sense
/// stays text, for the parameter to refuse.
detail::Value parse_value(std::string_view text, detail::Kind kind);

bool is_number(std::string_view text);
/// A number, or two with a colon between them.
bool is_number_or_pair(std::string_view text);
bool takes_a_list(detail::Kind kind);

/// The value as `parse_value` would take it.
std::string as_typed(const detail::Value& value);

/// What to type, for the help: "N|HxW".
std::string placeholder(const detail::Parameter& parameter);

}  // namespace pixlane::cli
