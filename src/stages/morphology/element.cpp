#include "stages/morphology/element.h"

#include <algorithm>
#include <cmath>

#include "core/numbers.h"

namespace pixlane::detail {
namespace {

/// How far the element's row that is `away` from the anchor's reaches to the left.
int64_t half_width_of(ElementShape shape, const Size& size, int64_t away) {
  const int64_t across = size.width / 2;
  if (shape == ElementShape::kRectangle) return across;
  if (shape == ElementShape::kCross) return away == 0 ? across : 0;
  // OpenCV's ellipse of one row is a point. The order of operations decides some ties.
  const int64_t down = size.height / 2;
  if (down == 0) return 0;
  const double inverse = 1 / static_cast<double>(down * down);
  return round_even(static_cast<double>(across) *
                    std::sqrt(static_cast<double>(down * down - away * away) * inverse));
}

/// A reach of `distance` each way, within an element's `side` and an image's `length`.
Reach reach_within(int64_t distance, int64_t side, int64_t length) {
  const int64_t before = std::min(distance, length - 1);
  return {before, std::min(before, (side - 1) / 2)};
}

}  // namespace

Element element_of(ElementShape shape, const Size& size, const Shape& image) {
  Element element;
  for (int64_t away = 0; away <= std::min(size.height / 2, image.height - 1); ++away) {
    const ElementPart part{reach_within(away, size.height, image.height),
                           reach_within(half_width_of(shape, size, away), size.width, image.width)};
    if (!element.empty() && element.back().columns == part.columns) element.pop_back();
    element.push_back(part);
  }
  return element;
}

std::vector<AxisPass> passes_to_extend(int64_t length, const Reach& more, int64_t most_taps) {
  const int64_t wanted = length + more.before + more.after;
  const auto passes_with = [&](int64_t taps) {
    int64_t passes = 0;
    for (int64_t reached = length; reached < wanted; reached *= taps) ++passes;
    return passes;
  };
  int64_t taps = 2;
  while (passes_with(taps) > passes_with(most_taps)) ++taps;

  std::vector<AxisPass> passes;
  for (int64_t before = more.before; length < wanted;) {
    const int64_t span = std::min(length * taps, wanted) - length;
    passes.push_back({1 + divide_up(span, length), length, span, std::min(before, span)});
    before -= passes.back().before;
    length += span;
  }
  return passes;
}

}  // namespace pixlane::detail
