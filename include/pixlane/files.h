// Reading and writing image files.
#pragma once

#include <concepts>
#include <cstddef>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <variant>

#include "pixlane/image.h"
#include "pixlane/ops/decode.h"

namespace pixlane {

/// Where an image comes from: a path, the bytes of a file, or pixels. It borrows the last two.
using Source = std::variant<std::filesystem::path, std::span<const std::byte>, ImageView>;

/// What a file's header says.
struct FileInfo {
  std::string format;  ///< "jpeg" or "png", judged by content.
  int64_t height = 0;  ///< As `read` returns it, after orientation.
  int64_t width = 0;
  int channels = 0;    ///< As stored; a palette is one channel.
  int depth = 0;       ///< Bits per stored channel.
  std::string colour;  ///< "gray", "gray+alpha", "rgb", "rgba", "palette", "ycbcr", "cmyk", "ycck".
  int orientation = 1;  ///< The EXIF code, 1 to 8.
};

struct WriteOptions {
  std::optional<int> quality{};  ///< JPEG only: 1 to 100. The default is 95.
  std::optional<double> dpi{};   ///< The resolution to record.
};

/// Decodes a JPEG or PNG file, whatever its name.
Image read(const Source& source, const Decode& options = {});
/// The same, into `out`, which must have the result's shape.
void read(const Source& source, const Decode& options, const MutableImageView& out);

/// Describes a file without decoding its pixels.
FileInfo info(const Source& source);

/// Writes a JPEG or PNG file, chosen by the extension. The file appears whole or not at all.
void write(const std::filesystem::path& path, const ImageView& image,
           const WriteOptions& options = {});

}  // namespace pixlane
