// A step wedge: patches of gray to print and measure, from which a tone curve is made.
#pragma once

#include <string>

#include "pixlane/image.h"

namespace pixlane::detail {

/// Draws the patches, each with its gray written below it, for a printer of that resolution.
Image draw_step_wedge(int patches, double dpi);

/// Returns a CSV file that has each patch's gray, and an empty cell for its measurement.
std::string step_wedge_form(int patches);
/// Whether `text` is such a form with nothing filled in.
bool is_blank_form(std::string_view text);

}  // namespace pixlane::detail
