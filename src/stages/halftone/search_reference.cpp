// The structure-aware search in plain scalar code.
#include "stages/halftone/masks.h"
#include "stages/halftone/schedule.h"
#include "stages/halftone/search.h"
#include "stages/halftone/search_rules.h"

namespace pixlane::detail {
namespace {

/// Floats, with zeros around them.
class Plane {
 public:
  /// `value(y, x)` gives each.
  template <class Value>
  Plane(const SearchState& state, const Value& value)
      : state_(&state),
        pitch_(state.width + 2 * kDotReach),
        values_((state.height + 2 * kDotReach) * pitch_) {
    for (int y = 0; y < state.height; ++y) {
      for (int x = 0; x < state.width; ++x) values_[index(y, x)] = value(y, x);
    }
  }

  float operator()(int y, int x) const { return values_[index(y, x)]; }

  [[nodiscard]] Plane blur(const float* weights, int reach) const {
    const Plane across(
        *state_, [&](int y, int x) { return blurred(&values_[index(y, x)], 1, weights, reach); });
    return {*state_, [&](int y, int x) {
              return blurred(&across.values_[index(y, x)], pitch_, weights, reach);
            }};
  }

 private:
  [[nodiscard]] int64_t index(int y, int x) const {
    return (y + kDotReach) * pitch_ + x + kDotReach;
  }

  const SearchState* state_;
  int64_t pitch_;
  std::vector<float> values_;
};

int64_t cell_of(const SearchState& state, int y, int x) { return int64_t{y} * state.pitch + x; }

void find_gains(const Search& search, const ImageView& in, const SearchState& state) {
  const auto position = [&](int y, int x) { return int{value_at<uint16_t>(in, y, x, 0)}; };
  const auto unit = [&](int y, int x) { return unit_at(&search, position(y, x)); };
  const auto windows = [&](const auto& value) {
    return Plane(state, value).blur(search.blurs.window, kBlurReach);
  };
  const Plane means = windows(unit);
  const Plane squares = windows([&](int y, int x) { return unit(y, x) * unit(y, x); });
  const Plane grains = windows([&](int y, int x) { return grain_at(&search, position(y, x)); });
  const auto slopes = [&](size_t which) {
    return windows([&](int y, int x) {
      std::array three{means(y, x), squares(y, x), grains(y, x)};
      find_slopes(three.data(), &three[1], &three[2]);
      return has_window(y, x, state.height, state.width) != 0 ? three[which] : 0;
    });
  };
  const std::array all{slopes(0), slopes(1), slopes(2)};
  const Plane tones =
      Plane(state, [&](int y, int x) {
        return tone_error(search.quantiser, position(y, x), state.dots[cell_of(state, y, x)]);
      }).blur(search.blurs.effect, kDotReach);
  for (int y = 0; y < state.height; ++y) {
    for (int x = 0; x < state.width; ++x) {
      state.gains[cell_of(state, y, x)] = saturate<int16_t>(round_even(
          gain_of(&search, position(y, x), tones(y, x), all[0](y, x), all[1](y, x), all[2](y, x))));
    }
  }
}

void visit_tile(const Search& search, const SearchState& state, int top, int left, int shift,
                int near_miss) {
  const auto best_at = [&](int64_t cell) {
    return best_swap(state.gains + cell, state.dots + cell, state.pitch, search.side_cost,
                     search.corner_cost);
  };
  std::vector<int64_t> tried;
  for (const int site :
       std::span(*search_schedule().sites).first(size_t{kMostPhases} * kPhaseSites)) {
    if (site < 0) continue;
    const int y = top + shifted(site, shift) / kMaskSide;
    const int x = left + shifted(site, shift) % kMaskSide;
    if (y < 0 || y >= state.height || x < 0 || x >= state.width) continue;
    const int64_t cell = cell_of(state, y, x);
    if (state.dots[cell] != kDotFixed && best_at(cell) >> 3 < near_miss) tried.push_back(cell);
  }
  for (const int64_t cell : tried) {
    const int best = best_at(cell);
    if (best >= 0) continue;
    const int sign = state.dots[cell] == kDotLow ? 1 : -1;
    std::swap(state.dots[cell], state.dots[cell + neighbour_at(best & 7, state.pitch)]);
    for (int dy = -kSwapReach; dy <= kSwapReach; ++dy) {
      for (int dx = -kSwapReach; dx <= kSwapReach; ++dx) {
        int16_t& gain = state.gains[cell + cell_of(state, dy, dx)];
        gain = static_cast<int16_t>(
            gain_after(gain, sign * change_at(dot_effects().data(), dy, dx, best & 7)));
      }
    }
  }
}

}  // namespace

void SearchStage::reference(const ImageView& in, const MutableImageView& out) const {
  std::vector<std::byte> room(SearchState::bytes(in.shape));
  const SearchState state(room.data(), in.shape);
  Image starts(in.shape);
  for (int y = 0; y < state.height; ++y) {
    for (int x = 0; x < state.width; ++x) {
      const int site = shifted(y % kMaskSide * kMaskSide + x % kMaskSide,
                               shift_of(search_.seed, -1, y / kMaskSide, x / kMaskSide));
      set_value(starts.mutable_view(), y, x, 0,
                static_cast<uint16_t>(start_of(search_.quantiser, value_at<uint16_t>(in, y, x, 0),
                                               blue_noise_mask().ranks[site])));
    }
  }
  starter_.reference(starts.view(), state.dots_view());
  find_gains(search_, in, state);

  for (int turn = 0; turn < 4 * sweeps_; ++turn) {
    const int origin = origin_of(search_.seed, turn / 4);
    const int top = -(origin / kMaskSide);
    const int left = -(origin % kMaskSide);
    for (int y = turn / 2 % 2; top + y * kMaskSide < state.height; y += 2) {
      for (int x = turn % 2; left + x * kMaskSide < state.width; x += 2) {
        visit_tile(search_, state, top + y * kMaskSide, left + x * kMaskSide,
                   shift_of(search_.seed, turn / 4, y, x), near_miss_of(turn / 4));
      }
    }
  }
  for (int y = 0; y < state.height; ++y) {
    for (int x = 0; x < state.width; ++x) {
      set_value(out, y, x, 0,
                static_cast<uint8_t>(searched(search_.quantiser, value_at<uint16_t>(in, y, x, 0),
                                              state.dots[cell_of(state, y, x)])));
    }
  }
}

}  // namespace pixlane::detail
