// The sizes that models' processors resize to.
#pragma once

#include "pixlane/ops/serving.h"

namespace pixlane::detail {

/// Returns the size for an image. A side is 0 where the model's own code would make it so.
Size size_by_rule(const ResizeByRule& op, const Size& image);

/// Returns the rows and columns of square tiles that Idefics3 stretches an image over.
Size idefics3_grid(const Size& image, int64_t tile);

}  // namespace pixlane::detail
