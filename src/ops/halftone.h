// What halftoning and judging a halftone share.
#pragma once

#include "ops/chain.h"
#include "pixlane/parameters.h"

namespace pixlane::detail {

/// What a screen takes if nothing says otherwise.
inline constexpr double kUsualDpi = 600;

/// Throws unless the image is gray or RGB, with nothing after that but alpha.
void check_printable(Chain& chain);

/// Composites an image that has alpha on a gray or an RGB colour, whose values are from 0 to 255,
/// and drops that channel. Floats become uint16.
void lower_onto_paper(Chain& chain, const PerChannel& colour = UINT8_MAX);

/// Makes the image one channel of full-range uint8 or uint16, as it looks on white paper.
void lower_to_paper_gray(Chain& chain);

}  // namespace pixlane::detail
