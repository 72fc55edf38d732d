// From a file's stored pixels to the image that `Decode` asks for.
#pragma once

#include <memory>
#include <optional>

#include "io/codec.h"
#include "ops/chain.h"

namespace pixlane::detail {

/// A path or encoded bytes, with its header read.
class OpenImage {
 public:
  OpenImage(const Source& source, const Decode& options);

  [[nodiscard]] const Codec& codec() const { return *codec_; }
  [[nodiscard]] Decoder& decoder() const { return *decoder_; }
  [[nodiscard]] ByteSpan bytes() const { return bytes_; }

  /// Throws `LimitError` if the header declares too many pixels.
  void check_size() const;
  /// Checks the size, then adds the steps that orient and convert the stored pixels. CMYK and
  /// premultiplied colour stay as they are only if the mode is native and `as_stored` is set:
  /// operators would take them for RGBA.
  void lower(Chain& chain, bool as_stored) const;

 private:
  Decode options_;
  std::optional<InputFile> file_;
  ByteSpan bytes_;
  const Codec* codec_ = nullptr;
  std::unique_ptr<Decoder> decoder_;
};

/// Adds the steps that give a uint8 or uint16 image the channels and depth of `mode`.
void lower_mode(Mode mode, Chain& chain);

/// Inside a handler: rethrows the current error, with the source's name if it has one.
[[noreturn]] void rethrow_for(const Source& source);

}  // namespace pixlane::detail
