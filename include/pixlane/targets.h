// What moves with an image: its masks, boxes, labels and keypoints.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "pixlane/files.h"
#include "pixlane/image.h"
#include "pixlane/parameters.h"

namespace pixlane {

/// Pixel i covers the coordinates from i to i + 1.
struct Box {
  float left = 0;
  float top = 0;
  float right = 0;
  float bottom = 0;

  bool operator==(const Box&) const = default;
};

struct Keypoint {
  float x = 0;
  float y = 0;
  bool visible = true;  ///< It becomes false once the point has left the picture.

  bool operator==(const Keypoint&) const = default;
};

/// They refer to the image as it is decoded, which is upright if `Decode::orient` is set.
struct Targets {
  /// A file, or an image of any integer type or bool. Each channel is a mask. With the layout
  /// `kChw` and a channel for each box, a mask is dropped with its box.
  std::optional<Source> masks{};
  std::optional<std::vector<Box>> boxes{};
  std::optional<std::vector<int64_t>> labels{};  ///< One for each box.
  std::vector<Keypoint> keypoints{};
  /// If not 0, each box in turn has this many keypoints, which are dropped with it.
  int64_t keypoints_per_box = 0;
  /// If false, only `SanitizeBoundingBoxes` drops boxes, as in torchvision. A box that has left the
  /// picture then stays, with no area.
  bool drops_lost_boxes = true;
  /// That of the picture on which they were drawn. An image of another size then fails.
  std::optional<Size> size{};
};

struct MovedTargets {
  /// They are on the pipeline's device. If all were dropped, only the shape is set.
  Image masks{};
  std::vector<Box> boxes{};
  std::vector<int64_t> labels{};
  std::vector<Keypoint> keypoints{};
  std::vector<int64_t> kept{};  ///< For each box, its position among those that were given.
};

/// An image and the targets that moved with it.
struct Annotated {
  Image image;
  MovedTargets targets;
};

}  // namespace pixlane
