#include "pipeline/halftone/step_wedge.h"

#include <fmt/format.h>

#include <cmath>

#include "core/numbers.h"
#include "core/views.h"

namespace pixlane::detail {
namespace {

// The chart is laid out in units. A cell has a framed patch, and the patch's gray below it.
constexpr int64_t kPatch = 40;
constexpr int64_t kGap = 4;
constexpr int64_t kDigitHeight = 7;
constexpr int64_t kCellWidth = kPatch + kGap;
constexpr int64_t kCellHeight = kPatch + 2 + kDigitHeight + kGap;
/// With this unit a patch is about 20 mm, which an instrument's aperture fits.
constexpr double kUnitsPerInch = 50;
constexpr double kMostDpi = 4800;

/// A digit's seven segments: the top, clockwise round, and the middle.
constexpr auto kSegments = std::to_array<Rect>({{0, 0, 1, 4},
                                                {0, 3, 4, 1},
                                                {3, 3, 4, 1},
                                                {6, 0, 1, 4},
                                                {3, 0, 4, 1},
                                                {0, 0, 4, 1},
                                                {3, 0, 1, 4}});
constexpr std::array kLit{0x3F, 0x06, 0x5B, 0x4F, 0x66, 0x6D, 0x7D, 0x07, 0x7F, 0x6F};

int gray_of(int patch, int patches) { return (510 * patch / (patches - 1) + 1) / 2; }

}  // namespace

std::string step_wedge_form(int patches) {
  std::string text = "gray,measured\n";
  for (int patch = 0; patch < patches; ++patch) {
    text += fmt::format("{},\n", gray_of(patch, patches));
  }
  return text;
}

Image draw_step_wedge(int patches, double dpi) {
  const int64_t unit = std::max<int64_t>(round_even(std::min(dpi, kMostDpi) / kUnitsPerInch), 1);
  const auto across = static_cast<int64_t>(std::ceil(std::sqrt(patches)));
  const auto down = divide_up<int64_t>(patches, across);
  Image chart({unit * (down * kCellHeight + kGap), unit * (across * kCellWidth + kGap), 1,
               DType::kUint8, Layout::kHw});
  std::fill_n(chart.data(), chart.shape().bytes(), std::byte{255});
  const auto fill = [&](const Rect& rect, int gray) {
    for (int64_t y = unit * rect.top; y < unit * rect.bottom(); ++y) {
      std::fill_n(chart.mutable_view().at(y, unit * rect.left), unit * rect.width,
                  static_cast<std::byte>(gray));
    }
  };
  for (int patch = 0; patch < patches; ++patch) {
    const int64_t top = kGap + patch / across * kCellHeight;
    int64_t left = kGap + patch % across * kCellWidth;
    fill({top, left, kPatch, kPatch}, 0);
    fill({top + 1, left + 1, kPatch - 2, kPatch - 2}, gray_of(patch, patches));
    for (const char digit : std::to_string(gray_of(patch, patches))) {
      for (size_t i = 0; i < kSegments.size(); ++i) {
        const auto [y, x, height, width] = kSegments[i];
        if ((kLit[digit - '0'] >> i & 1) != 0) {
          fill({top + kPatch + 2 + y, left + x, height, width}, 0);
        }
      }
      left += 6;
    }
  }
  return chart;
}

bool is_blank_form(std::string_view text) {
  const auto patches = static_cast<int>(std::ranges::count(text, '\n')) - 1;
  return patches >= 2 && text == step_wedge_form(patches);
}

}  // namespace pixlane::detail
