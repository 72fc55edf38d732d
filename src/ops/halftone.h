// What halftoning and judging a halftone share.
#pragma once

#include "ops/chain.h"

namespace pixlane::detail {

/// Makes the image one channel of full-range uint8 or uint16, as it looks on white paper.
void lower_to_paper_gray(Chain& chain);

}  // namespace pixlane::detail
