// What a result that is written as an image file takes from the file that it was made from.
#pragma once

#include <span>

#include "pipeline/decode.h"
#include "pixlane/operators.h"

namespace pixlane::detail {

/// The chain of `steps` on an open file, each link named for its step.
Chain chain_of(const OpenImage& file, std::span<const Step> steps, const RandomKey& key);

/// The file's resolution, turned with the picture, and its profile, if that suits the result.
Metadata metadata_of(const OpenImage& file, const Chain& chain);

/// Whether a result of this shape goes to `path` through a `TiffWriter`, with the file's metadata.
bool is_written_as_tiff(const std::filesystem::path& path, const Shape& result);

/// Image files declare 16 bits, but mode native leaves a 12-bit input within 4095. This scales a
/// contiguous result so that `white` is 65535, and holds a filter's overshoot to that.
void stretch_to_16_bits(const MutableImageView& image, uint32_t white);

}  // namespace pixlane::detail
