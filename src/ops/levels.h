// The range of an image's values, which is less than its type's if its file declares fewer bits.
#pragma once

#include "ops/chain.h"

namespace pixlane::detail {

/// The value of white in the image so far.
float white_in(Chain& chain);

/// Scales a uint16 image, with its alpha, so that its white is 65535.
void stretch_to_full_range(Chain& chain);

/// After a step that may overshoot: holds the values to a white that is below the type's limit.
void clamp_to_white(Chain& chain);

/// After a step whose floats may no longer fit the integers that their file stored.
void forget_stored_integers(Chain& chain);

/// After a step whose result has another type or scale than the file's values.
void forget_stored_range(Chain& chain);

}  // namespace pixlane::detail
