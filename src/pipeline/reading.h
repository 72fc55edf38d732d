// How a list of steps reads its files. Every front end gets its answer here.
#pragma once

#include <span>

#include "codecs/image_file.h"
#include "ops/chain.h"
#include "pixlane/step.h"

namespace pixlane::detail {

/// Returns the `Decode` that the steps start with, or else one whose mode is auto.
Decode decode_of(std::span<const Step> steps);

/// What a result is for, as far as that changes how its file is read.
struct Goal {
  /// The format of the image file that the result is for, or null if it stays an array.
  const Codec* format = nullptr;
  KeptMetadata metadata = KeptMetadata::kColour;
  /// For a resumed run that began before there was a mode auto. Such a run read 8-bit RGB, except
  /// for a TIFF result, and its remaining files must be read as the first ones were.
  bool auto_is_rgb = false;
  bool sets_dpi = false;  ///< Whether the file is given one resolution in place of its own.
};

class Reading {
 public:
  explicit Reading(std::span<const Step> steps, const Goal& goal = {});

  [[nodiscard]] const Decode& options() const { return options_; }
  /// Whether the steps see a file's own channels, however many there are.
  [[nodiscard]] bool keeps_channels() const { return keeps_channels_; }
  /// Whether inks and premultiplied colour stay as they are stored. Only a plain native read leaves
  /// them so, because operators would take them for RGBA.
  [[nodiscard]] bool is_verbatim() const { return is_verbatim_; }
  /// Whether the steps go by more than a file's pixels and channels, such as by its resolution.
  [[nodiscard]] bool steps_use_metadata() const { return steps_use_metadata_; }
  /// Whether a step calls a function while it is lowered.
  [[nodiscard]] bool calls_back() const { return calls_back_; }
  [[nodiscard]] DecoderOptions decoder_options() const;

  /// Changes how the file's present page will be decoded, where its header shows a better way.
  void adapt(ImageFile& file);
  /// Adds the links that turn a decoder's pixels into the image that the steps start from.
  void lower_file(const Decoder& decoder, Chain& chain) const;
  /// Does the same for an image that was given in memory.
  void lower_image(ImageView image, Chain& chain) const;

 private:
  /// A thumbnail that is made from a smaller copy of its picture.
  struct Reduction {
    Size full;    ///< The picture's own size, upright.
    Size result;  ///< The thumbnail's.
  };

  [[nodiscard]] Cut upright(const Decoder& decoder) const;
  [[nodiscard]] bool keeps_palette(ImageFile& file) const;
  [[nodiscard]] bool keeps_bands(const ImageFile& file) const;
  [[nodiscard]] bool shows_srgb() const;
  void choose_level(ImageFile& file);
  static void keep_depth_for_profile(ImageFile& file);
  void lower_colours(Chain& chain) const;
  void lower_for_thumbnail(Chain& chain) const;
  [[nodiscard]] bool keeps_inks(const Chain& chain) const;
  void lower_indices(const Decoder& decoder, Chain& chain) const;
  void lower_mode(Chain& chain) const;
  void lower_auto(const Decoder& decoder, Chain& chain) const;
  void lower_channels(Chain& chain, int colours, bool alpha, DType dtype) const;

  std::span<const Step> steps_;
  const Codec* format_;
  Decode options_;
  const Thumbnail* thumbnail_ = nullptr;
  bool starts_with_thumbnail_ = false;
  bool to_srgb_;
  bool reads_display_values_ = false;
  bool is_auto_;
  bool keeps_channels_;
  bool is_on_white_;
  bool is_verbatim_;
  bool steps_use_metadata_;
  bool calls_back_;
  std::optional<Reduction> reduction_;
};

}  // namespace pixlane::detail
