#include "ops/palette.h"

#include <algorithm>
#include <map>
#include <set>

#include "core/numbers.h"
#include "ops/hull.h"
#include "ops/tone.h"
#include "stages/halftone/halftone_job.h"

namespace pixlane::detail {
namespace {

/// Measured grays are never quite neutral. This is how far their channels may differ.
constexpr int kMostTint = 24;
/// How much an error in each channel counts. They are as large as 16 bits allow, since distances
/// lose their last 8.
constexpr std::array kWeights{12, 24, 4};

using Rgb = std::array<int, 3>;

Rgb channels_of(int32_t word) { return {word & 255, word >> 8 & 255, word >> 16}; }

/// As `grayscale` gives it, so that a pixel of an ink's colour is on its level.
int gray_of(int32_t word) {
  const auto [r, g, b] = channels_of(word);
  return (19595 * r + 38470 * g + 7471 * b + 32768) >> 16;
}

double amount_of(double unit, bool linear) {
  return int{kFullColour} * (linear ? light_of(unit) : unit);
}

Rgb amounts_of(int32_t word, bool linear) {
  Rgb amounts = channels_of(word);
  for (int& each : amounts) each = static_cast<int>(round_even(amount_of(each / 255.0, linear)));
  return amounts;
}

int32_t colour_word(const Rgb& amounts) { return amounts[0] | amounts[1] << 10 | amounts[2] << 20; }

}  // namespace

GrayRamp gray_ramp_of(const Inks& inks) {
  const auto is_neutral = [](int32_t word) {
    const auto [least, most] = std::ranges::minmax(channels_of(word));
    return most - least <= kMostTint;
  };
  const size_t different = std::set(inks.words.begin(), inks.words.end()).size();
  if (different > 2 && !std::ranges::all_of(inks.words, is_neutral)) return {};
  std::map<int, int32_t> by_gray;
  for (const int32_t word : inks.words) by_gray.emplace(gray_of(word), word);
  GrayRamp ramp;
  for (const auto& [gray, word] : by_gray) {
    ramp.grays.push_back(gray);
    ramp.words.push_back(word);
  }
  return by_gray.size() == different ? ramp : GrayRamp{};
}

// An error that no mix of the inks can cancel would pile up, and smear far past its edge.
std::vector<int32_t> gamut_table(const Inks& inks, bool linear) {
  const Point scale{std::sqrt(kWeights[0]), std::sqrt(kWeights[1]), std::sqrt(kWeights[2])};
  std::vector<Point> corners;
  for (const int32_t word : inks.words) {
    const Rgb amounts = amounts_of(word, linear);
    corners.push_back({scale[0] * amounts[0], scale[1] * amounts[1], scale[2] * amounts[2]});
  }
  std::vector<int32_t> table;
  for (int node = 0; node < kGamutNodes * kGamutNodes * kGamutNodes; ++node) {
    Point wanted{};
    for (int c = 0, rest = node; c < 3; ++c, rest /= kGamutNodes) {
      wanted[c] = scale[c] * amount_of(rest % kGamutNodes / double{kGamutNodes - 1}, linear);
    }
    const Point nearest = nearest_in_hull(corners, wanted);
    Rgb amounts{};
    for (int c = 0; c < 3; ++c) amounts[c] = static_cast<int>(round_even(nearest[c] / scale[c]));
    table.push_back(colour_word(amounts));
  }
  std::map<int32_t, int32_t> pure;
  for (size_t i = 0; i < inks.words.size(); ++i) pure.emplace(inks.words[i], i);
  pure.emplace(0, std::ranges::min_element(inks.words, {}, gray_of) - inks.words.begin());
  pure.emplace(0xFFFFFF, std::ranges::max_element(inks.words, {}, gray_of) - inks.words.begin());
  for (const auto& [word, index] : pure) table.insert(table.end(), {word, index});
  return table;
}

std::vector<int32_t> distance_table(const Inks& inks, bool linear) {
  std::vector<int32_t> table;
  for (const int32_t word : inks.words) {
    const auto [r, g, b] = amounts_of(word, linear);
    const auto [red, green, blue] = kWeights;
    table.insert(table.end(), {colour_word({r, g, b}), 2 * red * r | 2 * green * g << 16,
                               2 * blue * b, red * r * r + green * g * g + blue * b * b});
  }
  return table;
}

}  // namespace pixlane::detail
