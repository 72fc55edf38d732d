// Deflate for the differences between a picture's neighbouring values.
//
// Such bytes are mostly small, so they cost few bits as literals, and a short match is often dearer
// than the bytes that it replaces. libdeflate and zlib take matches by their length. This encoder
// takes one only for the bits that it saves, which gives smaller files with a shallower search.
#pragma once

#include "core/bytes.h"

namespace pixlane::detail {

/// The memory that `deflate_differences` takes, and the most bytes that it can be given.
inline constexpr int64_t kDeflaterBytes = int64_t{1} << 20;
inline constexpr int64_t kMostDifferenceBytes = int64_t{1} << 30;

/// The room that it needs for its result.
inline int64_t most_deflated_differences(int64_t bytes) { return bytes + bytes / 1024 + 32; }
/// Makes a zlib stream of at least one byte. Returns how much of `to` it took.
size_t deflate_differences(ByteSpan bytes, std::byte* to);

}  // namespace pixlane::detail
