// Lossless JPEG (ITU-T T.81, annex H), which libjpeg-turbo reads only from version 3 on.
#pragma once

#include "codecs/codec.h"

namespace pixlane::detail {

/// Whether a JPEG's frame is of that kind, with Huffman coding.
bool is_lossless_jpeg(ByteSpan bytes);
std::unique_ptr<Decoder> open_lossless_jpeg(ByteSpan bytes, const DecoderOptions& options);

}  // namespace pixlane::detail
