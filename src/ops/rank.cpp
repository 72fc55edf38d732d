#include "pixlane/ops/rank.h"

#include "ops/bands.h"
#include "ops/chain.h"
#include "ops/checks.h"
#include "stages/rank/median.h"

namespace pixlane {

using namespace detail;

void Median::check() const { check_odd_sides("size", size, kLongestMedianSide); }

void Median::lower(Chain& chain) const {
  if (size.height * size.width > 1) add_for_channels(chain, stage_of<MedianStage>(size));
}

}  // namespace pixlane
