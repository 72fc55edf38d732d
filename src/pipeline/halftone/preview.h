// What the eye would see of a halftone.
#pragma once

#include <span>

#include "pixlane/image.h"
#include "pixlane/ops/halftone.h"
#include "pixlane/step.h"

namespace pixlane::detail {

/// Returns the step whose dots the results are, or null if later steps change their values.
const Halftone* halftone_of(std::span<const Step> steps);

/// Blurs the light of `dots`, as at reading distance from a print of that `dpi`. If `tone` has a
/// curve, the device is taken to follow it.
Image preview_of(const ImageView& dots, const Tone& tone, std::optional<double> dpi);

}  // namespace pixlane::detail
