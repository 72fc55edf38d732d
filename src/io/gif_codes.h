// GIF's LZW. giflib builds each string backwards, a byte at a time. This copies it from where it
// was last written, which is several times as fast.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace pixlane::detail {

/// The room that `expand_gif_codes` needs after its output: the longest string, and one copy more.
inline constexpr int64_t kGifSpareBytes = 4096 + 16;

/// Writes `count` indices, or fewer if the codes end or are damaged, and returns how many. `codes`
/// are a frame's data blocks, joined; `root_bits` is at most 8.
int64_t expand_gif_codes(std::span<const uint8_t> codes, int root_bits, uint8_t* out,
                         int64_t count);

}  // namespace pixlane::detail
