// Physical lengths and paper sizes, as people type them.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "pixlane/parameters.h"

namespace pixlane::detail {

/// The nearest number of pixels to a length such as "100mm". `name` is for errors.
int64_t pixels_of_length(std::string_view name, std::string_view text, std::optional<double> dpi);

/// The same for a name such as "A4" or "letter-landscape", or a width and height: "100x150mm".
Size pixels_of_paper(std::string_view text, std::optional<double> dpi);

}  // namespace pixlane::detail
