#pragma once

#include "core/bytes.h"

namespace pixlane::detail {

/// The orientation, 1 to 8, in a block of EXIF data, with or without its "Exif" prefix. A block
/// that is damaged or has none gives 1: bad metadata must not cost the picture.
int exif_orientation(ByteSpan exif);

}  // namespace pixlane::detail
