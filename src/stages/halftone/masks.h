// The orders in which the screens turn their pixels white.
#pragma once

#include <cstdint>
#include <vector>

namespace pixlane::detail {

/// A square that tiles the page. Each rank from 0 up comes once.
struct Mask {
  int side = 0;
  std::vector<int32_t> ranks;
};

Mask bayer_mask();

/// Ulichney's void-and-cluster, of `kMaskSide`.
const Mask& blue_noise_mask();

/// Round dots that join as a chequerboard at one half. They are `period` pixels apart, or as near
/// to that and to the angle as a tile allows.
Mask clustered_mask(double period, double angle_degrees);

}  // namespace pixlane::detail
