// Group 4 fax coding, through libtiff.
#pragma once

#include <span>

#include "core/bytes.h"

namespace pixlane::detail {

/// The most that a row can take.
inline int64_t most_group4_bytes(int64_t width) { return 2 * width + 16; }

/// Codes rows of bits, each of whole bytes, as a strip of a TIFF. Returns how much of `to` it took.
size_t encode_group4(std::span<std::byte> rows, int64_t width, std::span<std::byte> to);

}  // namespace pixlane::detail
