// The errors that a diffusion on the CPU keeps from strip to strip.
#pragma once

#include "stages/halftone/diffuse.h"

namespace pixlane::detail {

/// Three rows for each channel, with zeros on both sides.
class Carry {
 public:
  Carry(std::byte* room, int64_t width)
      : first_(reinterpret_cast<int16_t*>(room) + kMargin), pitch_(width + 2 * kMargin) {}

  static int64_t bytes(int64_t channels, int64_t width) {
    return channels * 3 * (width + 2 * kMargin) * 2;
  }
  [[nodiscard]] int16_t* row(int64_t channel, int64_t i) const {
    return first_ + (3 * channel + i) * pitch_;
  }

 private:
  static constexpr int64_t kMargin = 128;

  int16_t* first_;
  int64_t pitch_;
};

void diffuse_serpentine(const Diffuser& diffuser, const Carry& carry, const ImageView& in,
                        int64_t top, const MutableImageView& out);

}  // namespace pixlane::detail
