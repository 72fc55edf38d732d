// What is known of a pipeline's results before any file is opened.
#pragma once

#include <span>

#include "pixlane/image.h"
#include "pixlane/step.h"

namespace pixlane::detail {

/// The length of a side that depends on the file or on a random draw.
inline constexpr int64_t kUnknownSide = -1;

inline bool has_known_size(const Shape& shape) { return shape.width != kUnknownSide; }

/// Returns the shape that checked steps make of an image. Either both sides of a shape are known,
/// or neither is. Throws if the steps refuse every such image.
Shape infer_shape(std::span<const Step> steps, Shape image);

}  // namespace pixlane::detail
