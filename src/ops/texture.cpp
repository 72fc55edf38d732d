#include "pixlane/ops/texture.h"

#include "ops/chain.h"
#include "ops/checks.h"
#include "pixlane/ops/colour.h"
#include "stages/lbp/histogram.h"

namespace pixlane {

using namespace detail;

namespace {

constexpr double kLongestRadius = 1e6;
constexpr size_t kMostScales = 64;
constexpr int64_t kLongestVector = int64_t{1} << 24;

void check_scale(const LbpScale& scale, std::string_view where) {
  if (scale.points < 4 || scale.points > kMostLbpPoints) {
    fail("points is {}{}; it must be from 4 to {}", scale.points, where, int{kMostLbpPoints});
  }
  if (scale.radius <= 0) fail("radius is {}{}; it must be more than 0", scale.radius, where);
  if (scale.radius > kLongestRadius) {
    fail<LimitError>("radius is {}{}; the limit is {}", scale.radius, where, kLongestRadius);
  }
}

}  // namespace

void Lbp::check() const { check_scale({points, radius}, ""); }

void Lbp::lower(Chain& chain) const {
  Grayscale{}.lower(chain);
  chain.add<LbpStage>(chain.shape(), circle_of({points, radius}, method), compat);
  chain.channels() = {};
}

void LbpHistogram::check() const {
  if (scales.size() > kMostScales) {
    fail<LimitError>("there are {} scales; the limit is {}", scales.size(), kMostScales);
  }
  check_pixels(grid.single ? "grid" : "the number of rows in grid", grid.height, 1);
  check_pixels("the number of columns in grid", grid.width, 1);
  int64_t bins = 0;
  for (const LbpScale& scale : scales) {
    check_scale(scale, " in scales");
    if (scale.points > 16 && (method == LbpMethod::kDefault || method == LbpMethod::kRor)) {
      fail(
          "points is {} in scales, but '{}' has too many codes past 16; use 'uniform' or "
          "'nri_uniform'",
          scale.points, word(method));
    }
    bins += bins_of(static_cast<int>(scale.points), method);
  }
  if (bins > kLongestVector / (grid.height * grid.width)) {
    fail<LimitError>("{} cells of {} bins each make too long a vector; the limit is {} values",
                     grid.height * grid.width, bins, kLongestVector);
  }
}

void LbpHistogram::lower(Chain& chain) const {
  Grayscale{}.lower(chain);
  chain.add<LbpHistogramStage>(chain.shape(), *this);
  chain.channels() = {};
}

}  // namespace pixlane
