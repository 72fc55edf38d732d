// The entropy decoder for a picture in any number of scans, such as a progressive one.
#pragma once

#include "codecs/jpeg/coefficients.h"

namespace pixlane::detail::jpeg {

/// Reads all scans side by side, a few rows of MCUs at a time, so the picture's coefficients are
/// never held whole. It is also the reference for `decode_in_lanes`. The picture must outlive it.
std::unique_ptr<EntropyDecoder> decode_scan_by_scan(const Picture& picture,
                                                    const McuRegion& region);

}  // namespace pixlane::detail::jpeg
