// LZW, where the whole output is in memory. giflib and libtiff build each string backwards, a byte
// at a time. These copy it from where it was last written, which is several times as fast.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace pixlane::detail {

// Each returns how much of `out` it filled, which is less than all if the codes end or are damaged.

/// `codes` are a frame's data blocks, joined. `root_bits` is at most 11.
int64_t expand_gif_codes(std::span<const std::byte> codes, int root_bits, std::span<std::byte> out);
int64_t expand_tiff_codes(std::span<const std::byte> codes, std::span<std::byte> out);

}  // namespace pixlane::detail
