// What comes before and after a search's sweeps, on the CPU.
#include "core/buffer.h"
#include "core/dispatch.h"
#include "core/interrupt.h"
#include "core/threads.h"
#include "stages/halftone/masks.h"
#include "stages/halftone/search.h"
#include "stages/halftone/search_rules.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "stages/halftone/gains_cpu.cpp"
#include <hwy/foreach_target.h>

#include "stages/halftone/blur-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pixlane::detail::HWY_NAMESPACE {
namespace {

constexpr int kTileRows = 64;
constexpr int kTileColumns = 208;
constexpr int64_t kPitch = 240;
constexpr int64_t kPlane = (kTileRows + 2 * kDotReach) * kPitch;

// The compiler makes vectors of the plain loops here, for each target.

void starts_of(const Search& search, const ImageView& positions, int64_t top,
               const MutableImageView& starts) {
  const Quantiser quantiser = search.quantiser;
  for (int64_t row = 0; row < positions.shape.height; ++row) {
    const auto y = static_cast<int>(top + row);
    for (int left = 0; left < positions.shape.width; left += kMaskSide) {
      const int site = shifted(y % kMaskSide * kMaskSide,
                               shift_of(search.seed, -1, y / kMaskSide, left / kMaskSide));
      const int32_t* const ranks = &blue_noise_mask().ranks[site - site % kMaskSide];
      std::array<int32_t, size_t{2} * kMaskSide> twice;
      std::copy_n(ranks, kMaskSide, std::copy_n(ranks, kMaskSide, twice.begin()));
      const int32_t* const rank = &twice[site % kMaskSide];
      const auto* const from = reinterpret_cast<const uint16_t*>(positions.at(row, left));
      auto* const to = reinterpret_cast<uint16_t*>(starts.at(row, left));
      const int64_t count = std::min<int64_t>(kMaskSide, positions.shape.width - left);
      for (int64_t x = 0; x < count; ++x) {
        to[x] = static_cast<uint16_t>(start_of(quantiser, from[x], rank[x]));
      }
    }
  }
}

/// Four planes, each of which starts `kDotReach` above and left of the tile.
struct Planes {
  float* HWY_RESTRICT tones;
  float* HWY_RESTRICT first;
  float* HWY_RESTRICT second;
  float* HWY_RESTRICT third;
};

void fill_planes(const Search search, const ImageView& positions, const SearchState& state,
                 const Rect& tile, Planes planes) {
  const int64_t left = tile.left - kDotReach;
  const int64_t begin = std::max<int64_t>(left, 0);
  const int64_t end = std::min<int64_t>(tile.right() + kDotReach, state.width);
  for (int64_t y = tile.top - kDotReach, at = 0; y < tile.bottom() + kDotReach; ++y, at += kPitch) {
    for (float* plane : {planes.tones, planes.first, planes.second, planes.third}) {
      std::fill_n(plane + at, kPitch, 0.0F);
    }
    if (y < 0 || y >= state.height) continue;
    const auto* HWY_RESTRICT const from = reinterpret_cast<const uint16_t*>(positions.at(y));
    const uint8_t* HWY_RESTRICT const dots = state.dots + y * state.pitch;
    for (int64_t x = begin; x < end; ++x) {
      const float unit = unit_at(&search, from[x]);
      planes.tones[at + x - left] = tone_error(search.quantiser, from[x], dots[x]);
      planes.first[at + x - left] = unit;
      planes.second[at + x - left] = unit * unit;
      planes.third[at + x - left] = grain_at(&search, from[x]);
    }
  }
}

/// From means to slopes, `kBlurReach` around the tile.
void slope_planes(const SearchState& state, const Rect& tile, Planes planes) {
  const int64_t columns = tile.width + kDotReach;
  for (int64_t row = 0; row < tile.height + kDotReach; ++row) {
    const int64_t y = tile.top - kBlurReach + row;
    const bool has_windows = y >= kBlurReach && y < state.height - kBlurReach;
    const int64_t begin = std::max<int64_t>(kDotReach - tile.left, 0);
    const int64_t end = has_windows ? std::clamp(state.width - tile.left, begin, columns) : begin;
    for (int64_t at = row * kPitch + begin; at < row * kPitch + end; ++at) {
      find_slopes(planes.first + at, planes.second + at, planes.third + at);
    }
    for (float* plane :
         {planes.first + row * kPitch, planes.second + row * kPitch, planes.third + row * kPitch}) {
      std::fill(plane, plane + begin, 0.0F);
      std::fill(plane + end, plane + columns, 0.0F);
    }
  }
}

void gains_of_tile(const Search search, const ImageView& positions, const SearchState& state,
                   const Rect& tile, Planes planes) {
  const auto windows = [&](int64_t more) HWY_ATTR {
    for (float* plane : {planes.first, planes.second, planes.third}) {
      blur_tile<kBlurReach, kPitch>(plane, tile.height + more, tile.width + more,
                                    search.blurs.window);
    }
  };
  fill_planes(search, positions, state, tile, planes);
  blur_tile<kDotReach, kPitch>(planes.tones, tile.height, tile.width, search.blurs.effect);
  windows(kDotReach);
  slope_planes(state, tile, planes);
  windows(0);

  for (int64_t row = 0; row < tile.height; ++row) {
    const auto* HWY_RESTRICT const from =
        reinterpret_cast<const uint16_t*>(positions.at(tile.top + row, tile.left));
    int16_t* HWY_RESTRICT const to = state.gains + (tile.top + row) * state.pitch + tile.left;
    for (int64_t x = 0, at = row * kPitch; x < tile.width; ++x, ++at) {
      const float gain = gain_of(&search, from[x], planes.tones[at], planes.first[at],
                                 planes.second[at], planes.third[at]);
      // Gains are far below 2^22, so this rounds to even.
      const auto whole =
          static_cast<int>(bits_of_float(gain + 0x1.8p23F) - bits_of_float(0x1.8p23F));
      to[x] = static_cast<int16_t>(gain_after(whole, 0));
    }
  }
}

void gains_of(const Search& search, const ImageView& positions, const SearchState& state,
              int threads) {
  parallel_for(divide_up(state.height, kTileRows), threads, [&](int64_t band) {
    InterruptScope::poll();
    const Buffer room(4 * kPlane * int64_t{sizeof(float)});
    auto* const floats = reinterpret_cast<float*>(room.data());
    const int64_t top = band * kTileRows;
    for (int left = 0; left < state.width; left += kTileColumns) {
      gains_of_tile(search, positions, state,
                    {top, left, std::min<int64_t>(kTileRows, state.height - top),
                     std::min(kTileColumns, state.width - left)},
                    {floats, floats + kPlane, floats + 2 * kPlane, floats + 3 * kPlane});
    }
  });
}

void results_of(Quantiser quantiser, const ImageView& positions, const ImageView& dots,
                const MutableImageView& out) {
  const int64_t width = out.shape.width;
  for (int64_t y = 0; y < out.shape.height; ++y) {
    const auto* HWY_RESTRICT const from = reinterpret_cast<const uint16_t*>(positions.at(y));
    const auto* HWY_RESTRICT const dot = reinterpret_cast<const uint8_t*>(dots.at(y));
    auto* HWY_RESTRICT const to = reinterpret_cast<uint8_t*>(out.at(y));
    for (int64_t x = 0; x < width; ++x) {
      to[x] = static_cast<uint8_t>(searched(quantiser, from[x], dot[x]));
    }
  }
}

}  // namespace
}  // namespace pixlane::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pixlane::detail {

void make_starts(const Search& search, const ImageView& positions, int64_t top,
                 const MutableImageView& starts) {
  PIXLANE_KERNEL(starts_of)(search, positions, top, starts);
}

void make_gains(const Search& search, const ImageView& positions, const SearchState& state,
                int threads) {
  PIXLANE_KERNEL(gains_of)(search, positions, state, threads);
}

void read_dots(Quantiser quantiser, const ImageView& positions, const ImageView& dots,
               const MutableImageView& out) {
  PIXLANE_KERNEL(results_of)(quantiser, positions, dots, out);
}

}  // namespace pixlane::detail
#endif
