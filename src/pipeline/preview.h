// What the eye would see of a halftone.
#pragma once

#include "pixlane/image.h"
#include "pixlane/ops/halftone.h"

namespace pixlane::detail {

/// Blurs the light of `dots`, as at reading distance from a print of that `dpi`. If `tone` has a
/// curve, the device is taken to follow it.
Image preview_of(const ImageView& dots, const Tone& tone, std::optional<double> dpi);

}  // namespace pixlane::detail
