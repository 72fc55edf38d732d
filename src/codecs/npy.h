// NumPy's .npy format, which is written in version 1.0.
#pragma once

#include <optional>
#include <string>

#include "core/os/file.h"
#include "pixlane/image.h"

namespace pixlane::detail {

/// Every header is this long, so that it can be written after the rows that it counts.
inline constexpr int64_t kNpyHeaderBytes = 128;

/// The header for one image, or for `count` stacked ones. NumPy has no bfloat16, so that is stored
/// as its bits, in uint16.
std::string npy_header(const Shape& shape, std::optional<int64_t> count = std::nullopt);

/// A file of one axis, as a `Layout::kVector` of uint8, uint16, uint32, int32, int64, float32 or
/// float64. Bools become uint8. Errors name the file.
Image read_vector(const std::filesystem::path& path);
/// The same for bools or any integers, as bytes that are 0 where those are.
Image read_flags(const std::filesystem::path& path);

/// Whether a file's start shows it to be an array whose shape is not an image's.
bool is_other_array(ByteSpan head);
/// Or to have two axes, and a type other than uint8 and uint16.
bool is_array_of_numbers(ByteSpan head);

}  // namespace pixlane::detail
