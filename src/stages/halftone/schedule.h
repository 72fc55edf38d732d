// The order in which a search tries the sites of a tile.
#pragma once

#include <array>

#include "device/launches.h"
#include "stages/halftone/halftone_job.h"

namespace pixlane::detail {

/// Poisson-disk sets that together hold each site of the torus once. Swaps at the sites of one set
/// do not affect each other, so a device makes them together and a processor in turn, alike.
struct Schedule {
  int phases = 0;
  /// `kPhaseSites` for each phase, with -1 for none; and after `kMostPhases`, the blue noise.
  Table sites;
  /// The other way: where each site is in that table.
  std::array<uint16_t, kMaskSites> turns{};
};

const Schedule& search_schedule();

}  // namespace pixlane::detail
