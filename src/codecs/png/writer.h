// Writing PNG, through libpng.
#pragma once

#include <vector>

#include "core/metadata.h"
#include "pixlane/files.h"

namespace pixlane::detail {

/// As `Codec::encode`.
std::vector<std::byte> encode_png(const ImageView& image, const Metadata& metadata,
                                  const WriteOptions& options);

/// Whether a message of libpng's says that libpng or zlib ran out of memory.
bool is_about_memory(std::string_view message);

}  // namespace pixlane::detail
