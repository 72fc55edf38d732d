// Image formats: telling them apart, and the interface that each codec has.
#pragma once

#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "core/file.h"
#include "core/row_source.h"
#include "pixlane/files.h"

namespace pixlane::detail {

struct DecoderOptions {
  bool partial = false;        ///< Deliver what there is of a damaged file.
  bool palette_alpha = false;  ///< Turn a palette's transparency into an alpha channel.
  bool key_alpha = false;      ///< Likewise a transparent colour.
};

/// Delivers the stored pixels, unrotated, with palettes expanded and fewer than 8 bits scaled up.
/// Making one reads the header alone. The bytes must outlive it.
class Decoder : public RowStream {
 public:
  /// Its height and width are the stored ones.
  [[nodiscard]] virtual FileInfo info() const = 0;
  /// Whether the four channels are amounts of cyan, magenta, yellow and black.
  [[nodiscard]] virtual bool is_ink() const { return false; }
};

struct Codec {
  std::string_view name;
  std::string_view signature;
  std::span<const std::string_view> extensions;
  std::unique_ptr<Decoder> (*open)(ByteSpan bytes, const DecoderOptions& options);
  /// The image is packed, and the options are in range.
  std::vector<std::byte> (*encode)(const ImageView& image, const WriteOptions& options);
};

extern const Codec kJpeg;
extern const Codec kPng;

void check_write_options(const WriteOptions& options);

/// How much of a file's start the functions below look at.
inline constexpr int64_t kSignatureBytes = 512;

/// The codec for a file that starts with `head`. If there is none, throws a `DecodeError` that says
/// what the file is instead.
const Codec& codec_for_content(ByteSpan head);

/// The codec that writes files named like `path`. Throws if there is none.
const Codec& codec_for_name(const std::filesystem::path& path);
bool has_writable_extension(const std::filesystem::path& path);

/// Whether a name, or a file's start, is that of an image in any well-known format. Those that
/// cannot be read count too, so that a folder's pictures fail aloud rather than go missing.
bool has_image_extension(const std::filesystem::path& path);
bool has_image_signature(ByteSpan head);

}  // namespace pixlane::detail
