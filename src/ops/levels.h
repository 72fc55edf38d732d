// Images whose files declare fewer than 16 bits.
#pragma once

#include "ops/chain.h"
#include "pixlane/ops/filters.h"

namespace pixlane::detail {

/// Scales a uint16 image, with its alpha, so that its white is 65535.
inline void stretch_to_full_range(Chain& chain) {
  if (chain.shape().dtype != DType::kUint16 || chain.channels().white == UINT16_MAX) return;
  Filter2D{{UINT16_MAX / static_cast<double>(chain.channels().white)}}.lower(chain);
  chain.channels().white = UINT16_MAX;
}

}  // namespace pixlane::detail
