// Tone curves and palettes in text files, as spreadsheets, instruments and paint programs save
// them.
#pragma once

#include <string_view>

#include "pixlane/ops/halftone.h"

namespace pixlane::detail {

/// Both throw unless the result is valid.
Tone parse_tone(std::string_view text);
Colours parse_palette(std::string_view text);

}  // namespace pixlane::detail
