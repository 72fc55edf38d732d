// Reading and writing image files.
#pragma once

#include <concepts>
#include <cstddef>
#include <filesystem>
#include <memory>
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
  /// "jpeg", "png", "webp", "tiff", "avif", "heic", "bmp", "pnm", "gif" or "npy", judged by
  /// content.
  std::string format;
  int64_t height = 0;  ///< As `read` returns it, after orientation.
  int64_t width = 0;
  int channels = 0;  ///< As stored; a palette is one channel.
  int depth = 0;     ///< Bits per stored channel.
  /// "gray", "gray+alpha", "rgb", "rgba", "palette", "ycbcr", "cmyk", "ycck" or "lab".
  /// Further channels that are not alpha leave it "gray" or "rgb".
  std::string colour;
  int orientation = 1;  ///< The EXIF code, 1 to 8.
  bool alpha = false;   ///< Whether a channel is alpha, or a palette has transparency.
  int64_t pages = 1;    ///< The pages or frames, not counting previews and a pyramid's levels.
};

/// Which of black and white a set bit stands for.
enum class Polarity : uint8_t { kBlackIsOne, kWhiteIsOne };
/// Where in a byte its leftmost pixel is.
enum class BitOrder : uint8_t { kMsbFirst, kLsbFirst };
/// How a TIFF is compressed. Group 4 is for black and white alone.
enum class Compression : uint8_t { kNone, kDeflate, kLzw, kGroup4 };
/// How many of a JPEG's chroma samples are kept: all, one of two across, or one of four.
enum class Subsampling : uint8_t { k444, k422, k420 };
/// How much of what an input says about itself goes into an image file. `kColour` is the profile,
/// the resolution and the geo-reference. `kAll` adds EXIF and XMP, which may hold a location.
enum class KeptMetadata : uint8_t { kNone, kColour, kAll };

namespace detail {
class PageSource;

template <>
inline constexpr auto kWords<KeptMetadata> =
    std::to_array<std::string_view>({"none", "colour", "all"});
template <>
inline constexpr auto kWords<Compression> =
    std::to_array<std::string_view>({"none", "deflate", "lzw", "group4"});
template <>
inline constexpr auto kWords<Subsampling> =
    std::to_array<std::string_view>({"4:4:4", "4:2:2", "4:2:0"});
template <>
inline constexpr auto kWords<Polarity> =
    std::to_array<std::string_view>({"black_is_one", "white_is_one"});
template <>
inline constexpr auto kWords<BitOrder> =
    std::to_array<std::string_view>({"msb_first", "lsb_first"});
}  // namespace detail

struct WriteOptions {
  std::optional<int> quality{};  ///< 1 to 100. Without it, JPEG has 95 and WebP is lossless.
  std::optional<double> dpi{};   ///< The resolution, for JPEG, PNG, TIFF, BMP and PBM.
  /// For a halftone, one of these, as it was made. The file then takes the fewest bits that it can.
  std::optional<int64_t> levels{};
  Colours palette{};
  /// For raw bits and Group 4 TIFF. The defaults are the first of each.
  std::optional<Polarity> polarity{};
  std::optional<BitOrder> bit_order{};
  /// For TIFF. The default is Group 4 for a halftone in black and white, and otherwise deflate.
  std::optional<Compression> compression{};
  std::optional<int64_t> tile{};  ///< For TIFF: the side of its tiles, a multiple of 16.
  std::optional<int> level{};     ///< For PNG and deflated TIFF: from 0, the quickest, to 9.
  std::optional<Subsampling> subsampling{};  ///< For JPEG. The default is 4:2:0.
  bool progressive = false;                  ///< For JPEG.
  /// For `write`: what the channels are, as `FileInfo::colour` says it. Further channels are bands
  /// of data. Without it, an image in a TIFF has alpha only as `ImageView::alpha` says.
  std::string colour{};
};

/// Decodes a JPEG, PNG, WebP, TIFF, AVIF, HEIC, BMP, PNM, GIF or .npy file, whatever its name.
Image read(const Source& source, const Decode& options = {});
/// The same, into `out`, which must have the result's shape.
void read(const Source& source, const Decode& options, const MutableImageView& out);

/// A file's pages or frames, which are decoded one at a time.
class PageReader {
 public:
  explicit PageReader(std::shared_ptr<detail::PageSource> pages) : pages_(std::move(pages)) {}

  [[nodiscard]] int64_t size() const;
  /// Returns nothing after the last page.
  std::optional<Image> next();

 private:
  std::shared_ptr<detail::PageSource> pages_;
};

/// Opens a file, whose bytes must outlive the reader. The options must not name a page.
PageReader read_pages(const Source& source, const Decode& options = {});

/// Fits a file's picture, or an image, in a box. `device` is as for an operator's function.
Image thumbnail(const Source& source, const Thumbnail& options, std::string_view device = {});
void thumbnail(const Source& source, const Thumbnail& options, const MutableImageView& out,
               std::string_view device = {});

/// Describes a file without decoding its pixels.
FileInfo info(const Source& source);

/// Writes any of those but GIF, AVIF and HEIC, or a halftone's raw bits, chosen by the extension.
/// The file appears whole or not at all.
void write(const std::filesystem::path& path, const ImageView& image,
           const WriteOptions& options = {});
/// Writes a TIFF of several pages.
void write(const std::filesystem::path& path, std::span<const ImageView> pages,
           const WriteOptions& options = {});

}  // namespace pixlane
