// Pillow's sharpness enhancement.
#pragma once

#include "stages/window.h"

namespace pixlane::detail {

/// See `sharpened`. The image's outermost pixels are kept, and so is a second or a fourth channel.
class SharpenStage final : public WindowStage {
 public:
  SharpenStage(const Shape& shape, double factor, float white);

  void reference(const ImageView& in, const MutableImageView& out) const override;
  void run(RowSource& in, int64_t top, const MutableImageView& out,
           Workspace& workspace) const override;
  void encode(Jobs& jobs, const DeviceViews& views) const override;

 private:
  /// The part of the output that is not on the image's edge. It may be empty.
  [[nodiscard]] Rect inner() const;

  float factor_;
  float white_;
};

/// The CPU kernel, for packed views. It changes every channel, and reads a pixel around `in`.
void sharpen_pixels(float factor, float white, const ImageView& in, const MutableImageView& out);

}  // namespace pixlane::detail
