// JPEG through libjpeg-turbo, which reads the files that are rare or damaged.
#pragma once

#include "codecs/codec.h"

struct jpeg_common_struct;  // NOLINT(readability-identifier-naming): the name is libjpeg's.

namespace pixlane::detail {

std::unique_ptr<Decoder> open_by_libjpeg(ByteSpan bytes, const DecoderOptions& options);

/// The text of the library's last error or warning.
std::string message_of(jpeg_common_struct* codec);

}  // namespace pixlane::detail
