// Fitting a picture in a box.
#pragma once

#include "core/metadata.h"
#include "pixlane/ops/decode.h"

namespace pixlane::detail {

/// Returns the size of a picture's thumbnail. It has square pixels, even if the picture has not.
Size thumbnail_size(const Size& box, const Shape& picture, const Metadata& metadata);

}  // namespace pixlane::detail
