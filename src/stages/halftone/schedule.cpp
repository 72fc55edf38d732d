#include "stages/halftone/schedule.h"

#include <bit>
#include <numeric>

#include "core/once.h"
#include "core/random.h"
#include "stages/halftone/kernels.h"
#include "stages/halftone/masks.h"

namespace pixlane::detail {
namespace {

/// A swap changes gains within `kSwapReach`, and another reads those of its neighbours.
constexpr int kApart = kSwapReach + 2;

/// Throws darts in a random order, each at the first set that has room for it.
Schedule throw_darts() {
  std::vector<int> order(kMaskSites);
  std::iota(order.begin(), order.end(), 0);
  Random random({}, 1);
  for (int i = 1; i < kMaskSites; ++i) std::swap(order[i], order[random.below(i + 1)]);

  struct Set {
    std::array<uint64_t, kMaskSide> taken{};
    int count = 0;
  };
  std::vector<Set> sets(kMostPhases);
  std::vector<int32_t> sites(size_t{kMostPhases} * kPhaseSites, -1);
  Schedule schedule;
  for (const int site : order) {
    const int y = site / kMaskSide;
    const int x = site % kMaskSide;
    int phase = 0;
    while (sets.at(phase).count == kPhaseSites || (sets[phase].taken[y] >> x & 1) != 0) ++phase;
    const uint64_t near = std::rotl((uint64_t{1} << (2 * kApart - 1)) - 1, x + 1 - kApart);
    for (int dy = 1 - kApart; dy < kApart; ++dy) {
      sets[phase].taken[(y + dy + kMaskSide) % kMaskSide] |= near;
    }
    schedule.turns[site] = static_cast<uint16_t>(phase * kPhaseSites + sets[phase].count++);
    sites[schedule.turns[site]] = site;
    schedule.phases = std::max(schedule.phases, phase + 1);
  }
  const std::vector<int32_t>& ranks = blue_noise_mask().ranks;
  sites.insert(sites.end(), ranks.begin(), ranks.end());
  schedule.sites = table_of(std::move(sites));
  return schedule;
}

}  // namespace

const Schedule& search_schedule() {
  return made_once([] { return throw_darts(); });
}

}  // namespace pixlane::detail
