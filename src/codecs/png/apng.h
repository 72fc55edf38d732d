// The frames of an animated PNG.
#pragma once

#include <memory>

#include "codecs/codec.h"

namespace pixlane::detail {

/// As `Codec::pages`. Of a still file, it reads only the headers of the chunks before the pixels.
std::unique_ptr<Pages> png_pages(const ByteSource& file, const DecoderOptions& options);

}  // namespace pixlane::detail
