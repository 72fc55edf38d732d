#include "stages/margins.h"

#include <algorithm>

namespace pixlane::detail {

Margins::Margins(const WindowStage& stage) {
  const Window& window = stage.window();
  const Extension& axis = window.columns;
  const int64_t channels = window.channels;
  const int64_t extended = stage.output().width + window.width - 1;
  // An even window's reflection may need the column after its own last.
  const int64_t reached = extended + 1 - window.width % 2;
  const int64_t begin = std::max(-axis.start, 0);
  const int64_t end = std::min<int64_t>(reached, axis.full_length - axis.start);
  const int64_t first_column = stage.source_column(begin);
  first_ = first_column * channels;
  count_ = (end - begin) * channels;
  place_ = begin * channels;
  line_values_ = reached * channels;
  for (const auto& [left, right] : {std::pair{int64_t{0}, begin}, std::pair{end, extended}}) {
    for (int64_t x = left; x < right; ++x) {
      const int64_t column = stage.source_column(x);
      for (int64_t c = 0; c < channels; ++c) {
        copies_.push_back(
            {x * channels + c, column < 0 ? -1 : (begin + column - first_column) * channels + c});
      }
    }
  }
}

}  // namespace pixlane::detail
