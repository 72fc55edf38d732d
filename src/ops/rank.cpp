#include "pixlane/ops/rank.h"

#include "core/fail.h"
#include "ops/bands.h"
#include "ops/chain.h"
#include "stages/rank/median.h"

namespace pixlane {

using namespace detail;

namespace {

void check_median_side(std::string_view name, int64_t side) {
  if (side < 1 || side % 2 == 0) fail("{} is {}; it must be odd and at least 1", name, side);
  if (side > kLongestMedianSide) {
    fail<LimitError>("{} is {}; the limit is {}", name, side, kLongestMedianSide);
  }
}

}  // namespace

void Median::check() const {
  check_median_side(size.single ? "size" : "the height in size", size.height);
  check_median_side("the width in size", size.width);
}

void Median::lower(Chain& chain) const {
  if (size.height * size.width > 1) add_for_channels(chain, stage_of<MedianStage>(size));
}

}  // namespace pixlane
