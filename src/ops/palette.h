// The tables with which a halftone serves a device's levels or colours.
#pragma once

#include <vector>

#include "core/inks.h"
#include "pixlane/ops/halftone.h"

namespace pixlane::detail {

/// Inks that differ in lightness alone, or of which there are two, from the darkest up. Every
/// method serves those.
struct GrayRamp {
  std::vector<int> grays;
  std::vector<int32_t> words;  ///< As in `Inks`.
};

/// It is empty if the inks are not like that.
GrayRamp gray_ramp_of(const Inks& inks);

/// For other inks, which only error diffusion serves: as `GamutStage` and `Diffuser` take them.
std::vector<int32_t> gamut_table(const Inks& inks, bool linear);
std::vector<int32_t> distance_table(const Inks& inks, bool linear);

}  // namespace pixlane::detail
