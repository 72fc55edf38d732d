// Converting colours to sRGB through an ICC profile, with Little CMS.
#pragma once

#include <memory>

#include "core/bytes.h"
#include "core/metadata.h"
#include "stages/host/host.h"

namespace pixlane::detail {

/// Whether a profile's header says that it is for these colours. Viewers ignore one that is not.
bool profile_suits(ByteSpan profile, ColourModel model);

/// Gray stays gray, with sRGB's curve. Other colours become RGB. The channels after the colours are
/// copied. The intent is perceptual, which is Pillow's default.
class ProfileStage final : public HostStage {
 public:
  /// The profile must suit the model. Lab needs none. Throws `DecodeError` if it cannot be used.
  ProfileStage(const Shape& input, ColourModel model, ByteSpan profile);

  /// Whether a gray or RGB profile is so near to sRGB that no 8-bit value moves by over one level.
  static bool is_srgb(ColourModel model, ByteSpan profile);

  [[nodiscard]] Needs needs() const override;

 private:
  void map_row(const std::byte* in, int64_t width, std::byte* out) const override;
  std::shared_ptr<const void> transform_;
};

}  // namespace pixlane::detail
