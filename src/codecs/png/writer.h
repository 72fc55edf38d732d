// Writing PNG, through libpng.
#pragma once

#include <vector>

#include "pixlane/files.h"

namespace pixlane::detail {

/// As `Codec::encode`.
std::vector<std::byte> encode_png(const ImageView& image, const WriteOptions& options);

}  // namespace pixlane::detail
