// Converting inks that have no profile, where the image is more than four bytes a pixel.
#pragma once

#include "stages/host/host.h"

namespace pixlane::detail {

/// Makes RGB of CMYK by Pillow's formula, for uint8 or uint16. Further channels are copied.
class InkStage final : public HostStage {
 public:
  explicit InkStage(const Shape& input)
      : HostStage(input, {input.height, input.width, input.channels - 1, input.dtype}) {}

 private:
  void map_row(const std::byte* in, int64_t width, std::byte* out) const override;
};

}  // namespace pixlane::detail
