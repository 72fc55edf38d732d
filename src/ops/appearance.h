// Lowering what makes a picture look the same without its profile or its alpha.
#pragma once

#include "ops/chain.h"

namespace pixlane::detail {

/// Converts inks, Lab, and colours that have an ICC profile to sRGB, and drops the profile. Inks
/// that have none go by Pillow's formula.
void lower_to_srgb(Chain& chain);

/// Leaves an image in CMYK with its four inks alone, as uint8.
void lower_to_plain_inks(Chain& chain);

/// Makes the image's colours gray or RGB, as `colours` is 1 or 3, and gives it alpha or none. It
/// drops any other channels. Only gray can become gray.
void lower_to_channels(Chain& chain, int colours, bool alpha, DType dtype);

}  // namespace pixlane::detail
