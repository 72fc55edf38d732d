// Writing one result as an image file or a .npy file.
#pragma once

#include "pipeline/image_writer.h"
#include "pipeline/prepare.h"

namespace pixlane::detail {

/// The codec that writes `file`, or null if the name is empty or no image file's.
const Codec* image_format_of(const std::filesystem::path& file);

/// The memory that it takes to encode a result that is held, besides the result itself.
int64_t encoding_bytes(const std::filesystem::path& file, const Shape& shape);

/// Creates the file's folders too. It may change the image's pixels.
void write_result(const std::filesystem::path& file, Image image, const ResultInfo& result,
                  WriteOptions options, int threads);

/// Writes contiguous values as a .npy file, in any layout, and creates its folders.
void write_array(const std::filesystem::path& file, const Shape& shape, const void* values);

/// Raw bits say nothing of themselves, so a JSON file beside them does.
std::filesystem::path description_path(const std::filesystem::path& raw);
void write_description(const std::filesystem::path& raw, const Shape& shape,
                       const WriteOptions& options);

}  // namespace pixlane::detail
