// Image formats: telling them apart, and the interface that each codec has.
#pragma once

#include <array>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/metadata.h"
#include "core/os/file.h"
#include "core/row_source.h"
#include "pixlane/error.h"
#include "pixlane/files.h"

namespace pixlane::detail {

namespace jpeg {
struct Picture;
}

/// A file that may be sound, but is of a kind that cannot be read.
class Unsupported : public DecodeError {
 public:
  using DecodeError::DecodeError;
};

/// A file that does not start as any image does. Only its name can say whether it was ever one.
class NotAnImage : public DecodeError {
 public:
  using DecodeError::DecodeError;
};

/// A sound file of floats that lie too far outside 0 to 1 to be scaled to 8 bits.
class OutOfRange : public DecodeError {
 public:
  using DecodeError::DecodeError;
};

struct DecoderOptions {
  bool partial = false;    ///< Deliver what there is of a damaged file.
  bool native = false;     ///< The stored depth is wanted, and with `alpha` every channel.
  bool alpha = false;      ///< Alpha is wanted, so a palette's transparency becomes a channel.
  bool key_alpha = false;  ///< Likewise a transparent colour.
  bool frugal = false;     ///< Hold as little as can be, even if that is slower.
  /// With `native`: a palette's indices, and gray of fewer than 8 bits, keep their stored values.
  bool indices = false;
  /// The picture may come from a smaller copy in the file, such as a level of a pyramid, if that is
  /// at most this many times smaller each way.
  double most_shrink = 1;
  /// For sizes besides the image's own, which the caller checks before `start`.
  int64_t max_pixels = Decode{}.max_pixels;

  bool operator==(const DecoderOptions&) const = default;
};

/// What a decoder will hold while it works, besides `ImageFile::held_bytes()`.
struct Holding {
  int64_t bytes = 0;
  int64_t pixels = 0;        ///< How many of the picture's pixels it holds at once.
  bool skips = false;        ///< Whether it passes over rows without decoding them.
  int64_t header_bytes = 0;  ///< The part of `bytes` that it holds already.
  /// What it holds instead after `hold_least`, or 0 if it has no way to hold less.
  int64_t least_bytes = 0;
};

/// Thrown by a decoder that was told to hold least, on finding that its file does not allow that.
struct MustHoldMore : std::exception {};

/// Delivers the stored pixels, unrotated, with palettes expanded and fewer than 8 bits scaled up.
/// Unless they are `native`, they are uint8 or full-range uint16. Making one reads the header
/// alone. The source must outlive the decoder.
class Decoder : public RowStream {
 public:
  /// Its height and width are the stored ones. It does not count the pages.
  [[nodiscard]] virtual FileInfo info() const = 0;
  /// What the delivered values stand for. The default is the usual for their number.
  [[nodiscard]] virtual Channels channels() const;
  /// All else that the file says, which may take further reading. The caller sets its `channels`.
  [[nodiscard]] virtual Metadata metadata() const { return {}; }
  /// Before `start`: the picture, if it is a JPEG that our own decoders take. This reads the file.
  [[nodiscard]] virtual const jpeg::Picture* ordinary_jpeg() { return nullptr; }
  /// Whether its palette only shows measurements, so that its indices can be blended and compared.
  [[nodiscard]] virtual bool has_display_palette() const { return false; }
  /// Before `start`, of a `frugal` decoder. The default is for one that holds the whole picture.
  [[nodiscard]] virtual Holding holding(const Rect& needed);
  /// Before `start`: keep to `Holding::least_bytes`, which may be slower or throw `MustHoldMore`.
  virtual void hold_least() {}
  /// Before `start`: colour that is stored multiplied by alpha is to be delivered so.
  virtual void keep_premultiplied() {}
  /// Before `start`: floats of any size are to be clamped to 0..1, and not be `OutOfRange`.
  virtual void clamp_floats() {}
  /// After every row and `finish`: reads what is left of the file, other frames and pages included.
  /// Throws if it is damaged. Returns what is irregular about a file that is not, or "".
  virtual std::string examine_rest() { return ""; }
};

/// The pages of a document or a stack, or the frames of an animation. Previews, masks and the
/// levels of a pyramid are not pages. The source must outlive the object.
class Pages {
 public:
  virtual ~Pages() = default;

  [[nodiscard]] virtual int64_t count() = 0;
  /// Chooses a page below `count()`, counted from 0. Turning to each page in order takes time in
  /// proportion to their number. No decoder from `open` may be alive.
  virtual void turn_to(int64_t page) = 0;
  /// Returns a decoder of that page, which must not outlive this. Threads may call this together.
  [[nodiscard]] virtual std::unique_ptr<Decoder> open() const = 0;
};

struct Codec {
  std::string_view name;
  std::span<const std::string_view> signatures;
  std::span<const std::string_view> extensions;
  std::unique_ptr<Decoder> (*open)(const ByteSource& file, const DecoderOptions& options);
  /// The image is packed, and the options are in range. It writes all of the metadata that its
  /// format can hold. The options' `dpi` takes the place of the resolution. Null for a format that
  /// is only read.
  std::vector<std::byte> (*encode)(const ImageView& image, const Metadata& metadata,
                                   const WriteOptions& options);
  /// Where a signature is too short to go by, or there is none: whether a file's start agrees.
  bool (*confirms)(std::string_view head) = nullptr;
  /// Whether `Decoder::start` reads the picture's stored bytes into memory all at once.
  bool holds_file = false;
  /// Null for a format that holds one picture. `open` gives the first page without this.
  std::unique_ptr<Pages> (*pages)(const ByteSource& file, const DecoderOptions& options) = nullptr;
};

template <class Concrete>
std::unique_ptr<Decoder> open_as(const ByteSource& file, const DecoderOptions& options) {
  return std::make_unique<Concrete>(file, options);
}

extern const Codec kJpeg;
extern const Codec kPng;
extern const Codec kWebp;
extern const Codec kTiff;
extern const Codec kAvif;
extern const Codec kHeic;
extern const Codec kBmp;
extern const Codec kGif;
extern const Codec kNpy;
/// These read alike, and differ in what they write.
extern const Codec kPnm;
extern const Codec kPbm;
extern const Codec kPgm;
extern const Codec kPpm;

/// `FileInfo::colour` for 1 to 4 channels of the usual kind.
std::string colour_of(int channels);

void check_write_options(const WriteOptions& options);
/// Throws unless a file named like `path` can do as the options for a halftone say.
void check_halftone_options(const std::filesystem::path& path, const WriteOptions& options);

/// How much of a file's start the functions below look at.
inline constexpr int64_t kSignatureBytes = 512;

/// The codec for a file that starts with `head`. If there is none, throws a `DecodeError` that says
/// what the file is instead.
const Codec& codec_for_content(ByteSpan head);

/// The codec that writes files named like `path`. Throws if there is none.
const Codec& codec_for_name(const std::filesystem::path& path);
bool has_readable_extension(const std::filesystem::path& path);
bool has_writable_extension(const std::filesystem::path& path);
/// ".jpg, .png, ...", for messages.
std::string writable_extensions();
/// Whether the extension is one of that format's.
bool is_named_for(const std::filesystem::path& path, const Codec& codec);

/// Whether a name, or a file's start, is that of an image in any well-known format. Those that
/// cannot be read count too, so that a folder's pictures fail aloud rather than go missing.
bool has_image_extension(const std::filesystem::path& path);
bool has_image_signature(ByteSpan head);

}  // namespace pixlane::detail
