// The vector paths of `copy_pixels` and of padding.
#pragma once

#include "pixlane/image.h"

namespace pixlane::detail {

void copy_row(const std::byte* in, std::byte* out, int64_t bytes);

/// Swaps left and right between packed views, whose rows have at least `kShortestMirroredRow`
/// bytes.
void mirror_rows(const ImageView& in, const MutableImageView& out);
inline constexpr int64_t kShortestMirroredRow = 128;

/// For 2 to 4 channels.
void split_channels(const ImageView& packed, const MutableImageView& planar);
void merge_channels(const ImageView& planar, const MutableImageView& packed);

}  // namespace pixlane::detail
