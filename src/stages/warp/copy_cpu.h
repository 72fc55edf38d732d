// The vector paths of `copy_pixels` between interleaved and planar images of 2 to 4 channels.
#pragma once

#include "pixlane/image.h"

namespace pixlane::detail {

void split_channels(const ImageView& packed, const MutableImageView& planar);
void merge_channels(const ImageView& planar, const MutableImageView& packed);

}  // namespace pixlane::detail
