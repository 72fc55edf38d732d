// Writing WebP, through libwebp.
#pragma once

#include "codecs/codec.h"

namespace pixlane::detail {

/// As `Codec::encode`.
std::vector<std::byte> encode_webp(const ImageView& image, const Metadata& metadata,
                                   const WriteOptions& options);

}  // namespace pixlane::detail
