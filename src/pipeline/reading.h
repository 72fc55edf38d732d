// How a list of steps reads its files. Every front end gets its answer here.
#pragma once

#include <span>

#include "codecs/codec.h"
#include "ops/chain.h"
#include "pixlane/step.h"

namespace pixlane::detail {

/// Returns the `Decode` that the steps start with, or else one whose mode is auto.
Decode decode_of(std::span<const Step> steps);

class Reading {
 public:
  /// `format` is that of the image file that the result is for, or null if it stays an array.
  /// `auto_is_rgb` is as in `Task`.
  explicit Reading(std::span<const Step> steps, const Codec* format = nullptr,
                   bool auto_is_rgb = false);

  [[nodiscard]] const Decode& options() const { return options_; }
  /// Whether the steps see a file's own channels, which may be any of one to four.
  [[nodiscard]] bool keeps_channels() const { return keeps_channels_; }
  /// Whether inks and premultiplied colour stay as they are stored. Only a plain native read leaves
  /// them so, because operators would take them for RGBA.
  [[nodiscard]] bool is_verbatim() const { return is_verbatim_; }
  [[nodiscard]] DecoderOptions decoder_options() const;

  /// Adds the links that turn a decoder's pixels into the image that the steps start from.
  void lower_file(const Decoder& decoder, Chain& chain) const;
  /// Does the same for an image that was given in memory.
  void lower_image(Chain& chain) const;

 private:
  void lower_mode(Chain& chain) const;
  void lower_auto(Chain& chain) const;

  std::span<const Step> steps_;
  const Codec* format_;
  Decode options_;
  bool keeps_channels_;
  bool is_on_white_;
  bool is_verbatim_;
};

}  // namespace pixlane::detail
