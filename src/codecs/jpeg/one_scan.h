// The entropy decoder for a picture that is one sequential scan, as nearly all are.
#pragma once

#include "codecs/jpeg/coefficients.h"

namespace pixlane::detail::jpeg {

/// The picture must outlive it.
std::unique_ptr<EntropyDecoder> decode_in_lanes(const Picture& picture, const McuRegion& region);

}  // namespace pixlane::detail::jpeg
