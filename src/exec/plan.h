// What an executor runs.
#pragma once

#include <memory>
#include <variant>
#include <vector>

#include "core/row_source.h"
#include "stages/stage.h"

namespace pixlane::detail {

/// The result is `stages`, one after another, on the rectangle `source` of the input.
struct Plan {
  Rect source;
  /// Narrowed. The first can read the input and the last can write the output. There are none only
  /// if a stream's rows are the result.
  std::vector<std::unique_ptr<Stage>> stages;
};

/// Pixels in memory, or a stream of them.
using Input = std::variant<ImageView, RowStream*>;

}  // namespace pixlane::detail
