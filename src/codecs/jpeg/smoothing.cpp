#include "codecs/jpeg/smoothing.h"

#include <algorithm>
#include <cstdlib>
#include <numeric>

#include "codecs/jpeg/markers.h"
#include "core/numbers.h"

namespace pixlane::detail::jpeg {
namespace {

/// Weights of the DC values around a block, row by row, in 256ths.
using Weights = std::array<int, 25>;

/// Makes weights from their top left 3x3, which are mirrored with these signs.
constexpr Weights mirrored(std::array<int, 9> corner, int across, int down) {
  Weights all{};
  for (int y = 0; y < 5; ++y) {
    for (int x = 0; x < 5; ++x) {
      all[5 * y + x] = corner[3 * std::min(y, 4 - y) + std::min(x, 4 - x)] * (x > 2 ? across : 1) *
                       (y > 2 ? down : 1);
    }
  }
  return all;
}

constexpr Weights transposed(const Weights& weights) {
  Weights all{};
  for (size_t i = 0; i < all.size(); ++i) all[i] = weights[i % 5 * 5 + i / 5];
  return all;
}

/// The natural places of the first coefficients in zigzag order.
constexpr std::array kPlaces{0, 1, 8, 16, 9, 2, 3, 10, 17, 24};

/// For a component that has some AC scans. Its DC values stay, so they have no weights.
constexpr auto kWithAc = [] {
  const Weights slope = mirrored({0, 0, 0, 0, 0, 0, -7, 50, 0}, -1, 1);
  const Weights bend = mirrored({0, 0, 0, 0, 0, 0, -1, 13, -24}, 1, 1);
  const Weights twist = mirrored({0, -1, 0, -1, 10, 0, 0, 0, 0}, -1, -1);
  return std::array{Weights{}, slope, transposed(slope), transposed(bend), twist, bend};
}();

/// For a component that has DC values alone, which are blurred too.
constexpr auto kWithoutAc = [] {
  const Weights blur = mirrored({-2, -6, -8, -6, 6, 42, -8, 42, 152}, 1, 1);
  const Weights slope = mirrored({-1, -1, 0, -3, 13, 0, -3, 38, 0}, -1, 1);
  const Weights bend = mirrored({0, 0, 0, 0, 2, -5, 1, 7, -14}, 1, 1);
  const Weights twist = mirrored({-1, 0, 0, 0, 9, 0, 0, 0, 0}, -1, -1);
  const Weights wave = mirrored({0, 0, 0, 0, 1, 0, 0, 2, 0}, -1, 1);
  const Weights tilt = mirrored({0, 0, 0, 0, 1, -3, 0, 0, 0}, 1, -1);
  return std::array{blur, slope, transposed(slope), transposed(bend), twist, bend,
                    wave, tilt,  transposed(tilt),  transposed(wave)};
}();

}  // namespace

bool BlockSmoother::suits(Steps steps) {
  return std::ranges::all_of(kPlaces, [&](int place) { return steps[place] != 0; });
}

BlockSmoother::BlockSmoother(int64_t height, int64_t width, int mcu_rows, Steps steps)
    : height_(height),
      width_(width),
      mcu_rows_(mcu_rows),
      steps_(steps),
      dc_(static_cast<size_t>(padded_height() * width)) {}

int64_t BlockSmoother::padded_height() const { return round_up(height_, mcu_rows_); }

void BlockSmoother::note_row(int64_t y, const int16_t* blocks) {
  for (int64_t x = 0; x < width_; ++x) dc_[y * width_ + x] = blocks[x * kBlockValues];
}

// libjpeg-turbo judges a row's distance from the edges as if every row of MCUs had as many rows of
// blocks as the one that it is in. So an earlier row may reach into the last MCUs' padding.
std::array<const int16_t*, 5> BlockSmoother::rows_around(int64_t y) const {
  const int64_t mcu = y / mcu_rows_;
  const int64_t rows = std::min(mcu_rows_, height_ - mcu * mcu_rows_);
  const int64_t above = mcu * rows + y % mcu_rows_;
  const int64_t below = padded_height() / mcu_rows_ * rows - 1 - above;
  std::array<const int16_t*, 5> around{};
  for (int64_t i = 0; i < 5; ++i) around[i] = &dc_[(y + std::clamp(i - 2, -above, below)) * width_];
  return around;
}

void BlockSmoother::smooth_row(int64_t y, const MissingBits& missing, int16_t* blocks) const {
  const bool has_ac = std::any_of(missing.begin() + 1, missing.end(), [](int n) { return n >= 0; });
  const auto weights = has_ac ? std::span<const Weights>(kWithAc) : kWithoutAc;
  const std::array rows = rows_around(y);
  for (int64_t x = 0; x < width_; ++x) {
    Weights around{};
    for (int64_t i = 0; i < 25; ++i) {
      around[i] = rows[i / 5][std::clamp<int64_t>(x + i % 5 - 2, 0, width_ - 1)];
    }
    for (size_t k = has_ac ? 1 : 0; k < weights.size(); ++k) {
      int16_t& value = blocks[x * kBlockValues + kPlaces[k]];
      if (k > 0 && (missing[k] == 0 || value != 0)) continue;
      const int64_t sum = int64_t{steps_[0]} *
                          std::inner_product(around.begin(), around.end(), weights[k].begin(), 0);
      const int64_t step = steps_[kPlaces[k]];
      int64_t size = (std::abs(sum) + 128 * step) / (256 * step);
      // The bits that the file has are all 0, so the value is within the reach of the others.
      if (k > 0 && missing[k] > 0) size = std::min(size, (int64_t{1} << missing[k]) - 1);
      value = static_cast<int16_t>(sum < 0 ? -size : size);
    }
  }
}

}  // namespace pixlane::detail::jpeg
