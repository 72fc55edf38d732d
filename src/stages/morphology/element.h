// Structuring elements, and the passes that build them up from a single pixel.
#pragma once

#include <vector>

#include "pixlane/ops/morphology.h"

namespace pixlane::detail {

inline constexpr int64_t kLongestElementSide = 1023;

/// How many pixels something reaches on each side of its anchor, along one axis.
struct Reach {
  int64_t before = 0;
  int64_t after = 0;

  [[nodiscard]] int64_t length() const { return before + 1 + after; }
  [[nodiscard]] Reach beyond(const Reach& inner) const {
    return {before - inner.before, after - inner.after};
  }
  bool operator==(const Reach&) const = default;
};

struct ElementPart {
  Reach rows;
  Reach columns;
};

/// A union of rectangles that all hold the anchor. Each is taller and narrower than the one before.
using Element = std::vector<ElementPart>;

/// Returns OpenCV's element, without what could never lie on a pixel of the image.
Element element_of(ElementShape shape, const Size& size, const Shape& image);

/// One pass along an axis. Tap i is `min(i * step, span)` pixels past tap 0, and tap 0 is `before`
/// pixels before the anchor.
struct AxisPass {
  int64_t count = 1;
  int64_t step = 1;
  int64_t span = 0;
  int64_t before = 0;
};

/// Returns the fewest passes, of up to `most_taps` each, that extend a run of `length` pixels by
/// `more`. The taps of a pass are as far apart as the run is long by then, so a few passes suffice.
std::vector<AxisPass> passes_to_extend(int64_t length, const Reach& more, int64_t most_taps);

}  // namespace pixlane::detail
