// JPEG through libjpeg-turbo, which writes every file, and reads those that are rare or damaged.
#pragma once

#include "codecs/codec.h"

namespace pixlane::detail {

std::unique_ptr<Decoder> open_by_libjpeg(ByteSpan bytes, const DecoderOptions& options);
std::vector<std::byte> encode_jpeg(const ImageView& image, const Metadata& metadata,
                                   const WriteOptions& options);

/// With the unit and the density of its JFIF segment.
Metadata jpeg_metadata(ByteSpan file, int density_unit, std::array<int, 2> density);

}  // namespace pixlane::detail
