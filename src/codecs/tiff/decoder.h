// One page of a TIFF, and what its samples mean.
#pragma once

#include <memory>

#include "codecs/tiff/pages.h"

namespace pixlane::detail {

std::unique_ptr<Decoder> open_tiff_page(TiffPage page, const DecoderOptions& options);

}  // namespace pixlane::detail
