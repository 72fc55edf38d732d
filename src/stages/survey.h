// Walking over the rows that are added to a survey.
#pragma once

#include <algorithm>

#include "core/interrupt.h"
#include "core/numbers.h"
#include "core/row_source.h"

namespace pixlane::detail {

/// The size of the widest stage's strip: well inside a 512 kB L2 cache.
inline constexpr int64_t kStripBytes = int64_t{96} << 10;

/// Calls `body(y, count)` for each strip of the rows [top, bottom) of an image of this shape.
template <class Body>
void for_each_strip(const Shape& shape, int64_t top, int64_t bottom, const Body& body) {
  const int64_t step = divide_up(kStripBytes, shape.row_bytes());
  for (int64_t y = top; y < bottom; y += step) {
    if (y > top) InterruptScope::poll();
    body(y, std::min(step, bottom - y));
  }
}

}  // namespace pixlane::detail
