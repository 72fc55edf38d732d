#include "stages/halftone/masks.h"

#include <algorithm>
#include <array>
#include <map>
#include <numbers>
#include <numeric>

#include "core/numbers.h"
#include "core/once.h"
#include "core/random.h"
#include "stages/halftone/halftone_job.h"

namespace pixlane::detail {
namespace {

/// Dots on a torus, and how crowded each place is by them.
class DotDensity {
 public:
  DotDensity() : effect_(size_t{2} * kMaskSites), crowding_(kMaskSites) {
    const auto around = [](int d) { return std::min(d % kMaskSide, kMaskSide - d % kMaskSide); };
    for (int i = 0; i < 2 * kMaskSites; ++i) {
      const int dy = around(i / (2 * kMaskSide));
      const int dx = around(i);
      const double square = dy * dy + dx * dx;
      // A Gaussian of sigma 1.5 alone cannot tell the voids apart when dots are sparse.
      const double tail = 0.02 / ((1 + square / 4.5) * (1 + square / 4.5));
      effect_[i] = static_cast<int32_t>(round_even(0x1p24 * (std::exp(-square / 4.5) + tail)));
    }
  }

  [[nodiscard]] bool has(int site) const { return crowding_[site] >= kTaken; }

  int flip(int site) {
    const int32_t sign = has(site) ? -1 : 1;
    for (int y = 0; y < kMaskSide; ++y) {
      const int row = (y + kMaskSide - site / kMaskSide) % kMaskSide;
      const int32_t* const from = &effect_[(2 * row + 1) * kMaskSide - site % kMaskSide];
      int32_t* const to = &crowding_[static_cast<size_t>(y) * kMaskSide];
      if (sign > 0) {
        std::transform(to, to + kMaskSide, from, to, std::plus());
      } else {
        std::transform(to, to + kMaskSide, from, to, std::minus());
      }
    }
    crowding_[site] += sign * kTaken;
    return site;
  }

  [[nodiscard]] int tightest_dot() const { return site_of(std::ranges::max(crowding_)); }
  [[nodiscard]] int largest_void() const { return site_of(std::ranges::min(crowding_)); }

 private:
  /// More than any crowding.
  static constexpr int32_t kTaken = 1 << 30;

  [[nodiscard]] int site_of(int32_t crowding) const {
    return static_cast<int>(std::ranges::find(crowding_, crowding) - crowding_.begin());
  }

  std::vector<int32_t> effect_;  // Each row twice.
  std::vector<int32_t> crowding_;
};

Mask void_and_cluster() {
  constexpr int kFirstDots = kMaskSites / 10;
  DotDensity density;
  Random random({}, 0);
  for (int dots = 0; dots < kFirstDots;) {
    if (const auto site = static_cast<int>(random.below(kMaskSites)); !density.has(site)) {
      density.flip(site);
      ++dots;
    }
  }
  for (bool moved = true; moved;) {
    const int from = density.flip(density.tightest_dot());
    moved = density.flip(density.largest_void()) != from;
  }
  Mask mask{kMaskSide, std::vector<int32_t>(kMaskSites)};
  DotDensity fewer = density;
  for (int rank = kFirstDots; rank-- > 0;) mask.ranks[fewer.flip(fewer.tightest_dot())] = rank;
  for (int rank = kFirstDots; rank < kMaskSites; ++rank) {
    mask.ranks[density.flip(density.largest_void())] = rank;
  }
  return mask;
}

/// A tile of `side` pixels in which the rows of dots make `across` and `up` whole cycles.
struct Lattice {
  int64_t side;
  int64_t across;
  int64_t up;
};

/// The smallest tile that is right to one part in 400, or else the nearest.
Lattice lattice_for(double period, double angle_degrees) {
  const double angle = std::fmod(angle_degrees, 90) * std::numbers::pi / 180;
  const int64_t longest = std::clamp<int64_t>(round_even(32 * period), 256, 1024);
  Lattice best{};
  double least = 2;
  for (int64_t side = 32; side <= longest && least > 0.0025; ++side) {
    const double cycles = static_cast<double>(side) / period;
    const double across = cycles * std::cos(angle);
    const double up = cycles * std::sin(angle);
    const double error = std::hypot(across - std::rint(across), up - std::rint(up)) / cycles;
    if (error < least - 1e-9) {
      least = error;
      best = {side, round_even(across), round_even(up)};
    }
  }
  return best;
}

/// A pixel's place among the dots.
struct Spot {
  std::array<int64_t, 2> centre;  ///< Of its dot, on the tile, in some unit.
  std::array<int64_t, 3> order;   ///< The least is black first.
};

Spot spot_at(const Lattice& lattice, int64_t y, int64_t x) {
  const auto [side, across, up] = lattice;
  const auto modulo = [](int64_t value, int64_t by) { return (value % by + by) % by; };
  // A cell runs from -side to side each way.
  const int64_t along = across * (2 * x + 1) - up * (2 * y + 1);
  const int64_t down = up * (2 * x + 1) + across * (2 * y + 1);
  const int64_t u = modulo(along + side, 2 * side) - side;
  const int64_t v = modulo(down + side, 2 * side) - side;
  const int64_t cell_u = (along - u) / (2 * side);
  const int64_t cell_v = (down - v) / (2 * side);
  const int64_t cells = across * across + up * up;
  const int64_t far_u = side - std::abs(u);
  const int64_t far_v = side - std::abs(v);
  const int64_t distance = std::abs(u) + std::abs(v) <= side
                               ? u * u + v * v
                               : 2 * side * side - far_u * far_u - far_v * far_v;
  return {
      {modulo(across * cell_u + up * cell_v, cells), modulo(across * cell_v - up * cell_u, cells)},
      {distance, u, v}};
}

}  // namespace

Mask bayer_mask() {
  constexpr int kSide = 16;
  Mask mask{kSide, std::vector<int32_t>(size_t{kSide} * kSide)};
  for (int site = 0; site < kSide * kSide; ++site) {
    const int y = site / kSide;
    const int x = site % kSide;
    for (int bit = 0; 1 << bit < kSide; ++bit) {
      mask.ranks[site] = 4 * mask.ranks[site] + 2 * ((x ^ y) >> bit & 1) + (y >> bit & 1);
    }
  }
  return mask;
}

const Mask& blue_noise_mask() {
  return made_once([] { return void_and_cluster(); });
}

Mask clustered_mask(double period, double angle_degrees) {
  const Lattice lattice = lattice_for(period, angle_degrees);
  const int64_t sites = lattice.side * lattice.side;
  using Member = std::pair<std::array<int64_t, 3>, int32_t>;
  std::map<std::array<int64_t, 2>, std::vector<Member>> dots;
  for (int32_t site = 0; site < sites; ++site) {
    const Spot spot = spot_at(lattice, site / lattice.side, site % lattice.side);
    dots[spot.centre].emplace_back(spot.order, site);
  }
  // Dots cover different numbers of pixels. Each grows by its own share, or the larger would beat
  // with the smaller. They take turns in a scattered order, which gives the grays in between.
  const int64_t cells = lattice.across * lattice.across + lattice.up * lattice.up;
  std::vector<std::pair<double, int32_t>> turns;
  for (auto& [centre, members] : dots) {
    const auto place = [&](int64_t at) {
      return static_cast<double>(at * lattice.side) / static_cast<double>(cells) / period;
    };
    const double scatter = 0.7548776662 * place(centre[0]) + 0.5698402910 * place(centre[1]);
    std::ranges::sort(members);
    double turn = scatter - std::floor(scatter);
    for (const Member& member : members) {
      turns.emplace_back(turn++ / static_cast<double>(members.size()), member.second);
    }
  }
  std::ranges::sort(turns, std::greater());
  Mask mask{static_cast<int>(lattice.side), std::vector<int32_t>(sites)};
  for (int32_t rank = 0; rank < sites; ++rank) mask.ranks[turns[rank].second] = rank;
  return mask;
}

}  // namespace pixlane::detail
