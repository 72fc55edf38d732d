// Which tiles a model makes of an image.
#pragma once

#include <optional>
#include <vector>

#include "core/views.h"
#include "pixlane/ops/serving.h"
#include "pixlane/step.h"

namespace pixlane::detail {

struct Tiling {
  std::vector<Step> to_canvas{};  ///< They make the canvas that the tiles are cut from.
  std::vector<Rect> tiles{};
  /// If there is a thumbnail, the steps that make it.
  std::optional<std::vector<Step>> to_thumbnail{};
  bool thumbnail_is_first = false;
  bool thumbnail_is_of_canvas = false;  ///< Otherwise it is of the image.
  Size grid{0, 0};                      ///< The rows and columns that the model is told of.
};

Tiling tiling_of(const Tiles& op, const Size& image);

}  // namespace pixlane::detail
