// The vector paths of `copy_pixels` and of padding.
#pragma once

#include "pixlane/image.h"

namespace pixlane::detail {

void copy_row(const std::byte* in, std::byte* out, int64_t bytes);

/// Swaps left and right between packed views, whose rows have at least `kShortestMirroredRow`
/// bytes.
void mirror_rows(const ImageView& in, const MutableImageView& out);
inline constexpr int64_t kShortestMirroredRow = 128;

/// Swaps rows and columns between packed views. It leaves the last `transpose_margin` columns of
/// `out` unspecified, and needs `smallest_transpose` rows and columns.
void transpose_pixels(const ImageView& in, const MutableImageView& out);
constexpr int64_t transpose_margin(int64_t pixel_bytes) { return pixel_bytes % 3 == 0 ? 2 : 0; }
/// Enough for two blocks of the kernel, and the margin.
constexpr int64_t smallest_transpose(int64_t pixel_bytes) {
  return 32 / pixel_bytes + transpose_margin(pixel_bytes);
}

/// For 2 to 4 channels.
void split_channels(const ImageView& packed, const MutableImageView& planar);
void merge_channels(const ImageView& planar, const MutableImageView& packed);

}  // namespace pixlane::detail
