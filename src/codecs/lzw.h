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

/// The room that `make_tiff_codes` needs. Each byte may take a code of 12 bits.
inline int64_t most_tiff_code_bytes(int64_t bytes) { return bytes + bytes / 2 + bytes / 1024 + 24; }
/// Compresses at least one byte. Returns how much of `to` it took.
size_t make_tiff_codes(std::span<const std::byte> bytes, std::byte* to);

}  // namespace pixlane::detail
