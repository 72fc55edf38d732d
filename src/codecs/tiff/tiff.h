// Reading a TIFF that stays on the disk.
#pragma once

#include "codecs/codec.h"

namespace pixlane::detail {

/// Reads only the parts that it needs of an ordinary file, which must outlive the decoder.
std::unique_ptr<Decoder> open_tiff(const InputFile& file, const DecoderOptions& options);

}  // namespace pixlane::detail
