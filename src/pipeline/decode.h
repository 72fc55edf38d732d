// From a file's stored pixels to the image that `Decode` asks for.
#pragma once

#include <memory>
#include <optional>

#include "codecs/codec.h"
#include "ops/chain.h"
#include "pipeline/reading.h"

namespace pixlane::detail {

/// Part of each such refusal, by which the command knows what to advise.
inline constexpr std::string_view kPastMaxPixels = "more than max_pixels";

/// The origin of the links that set a picture upright.
inline constexpr std::string_view kOrientation = "orientation";

/// A path or encoded bytes, with its header read.
class OpenImage {
 public:
  OpenImage(const Source& source, const Reading& options);
  OpenImage(const StoredFile& stored, const Reading& options);
  /// For a budget. A TIFF file stays on the disk. Anything else is held, and if `held_bytes()` is
  /// more than `most_bytes` it must not be decoded. The decoder is frugal, and `max_pixels` is left
  /// to the caller.
  OpenImage(const StoredFile& stored, const Reading& options, int64_t most_bytes);

  /// False if too little was read for a header. Only the next two may then be called.
  [[nodiscard]] bool is_open() const { return decoder_ != nullptr; }
  [[nodiscard]] bool is_pipe() const { return file_ && file_->length() == 0; }
  /// What such a file's bytes take, or would at least.
  [[nodiscard]] int64_t held_bytes() const { return held_bytes_; }
  /// Another decoder, as `lower` has left the first.
  [[nodiscard]] std::unique_ptr<Decoder> reopen() const;

  [[nodiscard]] const Codec& codec() const { return *codec_; }
  [[nodiscard]] Decoder& decoder() const { return *decoder_; }
  [[nodiscard]] ByteSpan bytes() const { return bytes_; }

  /// What orients the stored pixels, if that is asked for.
  [[nodiscard]] Cut upright() const;

  /// Throws `LimitError` if the header declares too many pixels.
  void check_size() const;
  /// Checks the size, then adds the steps that orient and convert the stored pixels. CMYK and
  /// premultiplied colour stay as they are only if the mode is native and `as_stored` is set:
  /// operators would take them for RGBA.
  void lower(Chain& chain, bool as_stored) const;

 private:
  Reading options_;
  bool frugal_ = false;
  int64_t held_bytes_ = 0;
  mutable bool keeps_premultiplied_ = false;
  std::optional<InputFile> file_;
  ByteSpan bytes_;
  const Codec* codec_ = nullptr;
  std::unique_ptr<Decoder> decoder_;
};

/// All of a file, unless its start is no image's: a video is refused before it is read.
ByteSpan image_bytes(InputFile& file);

/// Adds the steps that give a uint8 or uint16 image the channels and depth of `mode`.
void lower_mode(Mode mode, Chain& chain);

/// Inside a handler: rethrows the current error, with the source's name if it has one.
[[noreturn]] void rethrow_for(const Source& source);

}  // namespace pixlane::detail
