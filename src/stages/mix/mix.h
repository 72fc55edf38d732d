// Blending two images, as MixUp does. It has two inputs, so it is no stage.
#pragma once

#include "core/views.h"

namespace pixlane::detail {

class Jobs;

/// The result is `other * other_share + own * share` in float32. Integers are rounded to even. The
/// views are one contiguous row each, of uint8, uint16 or float32.
struct Mix {
  float share;
  float other_share;

  void reference(const ImageView& own, const ImageView& other, const MutableImageView& out) const;
  void on_cpu(const ImageView& own, const ImageView& other, const MutableImageView& out) const;
  void encode(Jobs& jobs, const ImageView& own, const ImageView& other, const ImageView& out) const;
};

}  // namespace pixlane::detail
