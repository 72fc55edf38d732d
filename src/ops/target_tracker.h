// A sample's geometry, recorded as its steps are lowered. Boxes and keypoints move at once. Masks
// replay the record afterwards, with nearest sampling.
#pragma once

#include <optional>
#include <span>
#include <variant>
#include <vector>

#include "core/views.h"
#include "pixlane/ops/detection.h"
#include "pixlane/targets.h"

namespace pixlane::detail {

class TargetTracker {
 public:
  struct TrackedBox {
    double left;
    double top;
    double right;
    double bottom;
    int64_t position;  ///< Among the boxes that were given.
    /// A lost box goes on moving, as in torchvision, but no later step brings it back.
    bool is_lost = false;

    [[nodiscard]] bool has_area() const { return right > left && bottom > top; }
  };

  /// Throws if the targets are malformed. They must outlive the object.
  TargetTracker(const Targets& targets, const Size& source);
  /// For an image that is itself a mask. It gets the steps' own fills.
  explicit TargetTracker(const Size& source);

  [[nodiscard]] const Size& source() const { return source_; }
  [[nodiscard]] const Size& size() const { return size_; }
  [[nodiscard]] bool has_boxes() const { return targets_ != nullptr && targets_->boxes; }
  [[nodiscard]] std::span<TrackedBox> boxes() { return boxes_; }

  [[nodiscard]] const MaskOptions& mask_options() const { return options_; }
  void set_mask_options(const MaskOptions& options) { options_ = options; }
  void cut(const Cut& cut);
  /// `nearest` says which pixels a mask takes, unless the mask options do.
  void resize(const Size& size, Compat nearest);
  /// `canvas` is the result, in the image's coordinates.
  void pad(const Rect& canvas, Border border, const PerChannel& fill);
  /// `to_input` takes the result's points to the image's.
  void warp(const Size& size, const Matrix& to_input, bool is_affine, const PerChannel& fill);
  void sanitize(const SanitizeBoundingBoxes& rule);

  /// Returns everything but the masks.
  [[nodiscard]] MovedTargets moved() const;
  /// Adds the record to the chain of one channel of a mask. The chain's pixels hold the bytes of
  /// one value of `dtype`.
  void replay(Chain& mask, DType dtype, int channel) const;

 private:
  struct Resizing {
    Size size;
    Compat nearest;
  };
  struct Padding {
    Rect canvas;
    Border border;
    PerChannel fill;
  };
  struct Warping {
    Size size;
    Matrix to_input;
    bool is_affine;
    PerChannel fill;
  };
  /// torchvision flips a keypoint as a pixel's number, but resizes it as a coordinate. `reported`
  /// follows those rules, and `x` and `y` follow the picture, to tell when the point leaves it.
  struct TrackedPoint {
    std::array<double, 2> reported;
    double x;
    double y;
    bool visible;
  };

  /// Moves the boxes and keypoints to an image of this size, and if it `clips`, holds them to it.
  void move(const Matrix& by, const Size& size, bool clips);
  [[nodiscard]] PerChannel fill_for(const PerChannel& own) const;

  const Targets* targets_ = nullptr;
  Size source_;
  Size size_;
  MaskOptions options_;
  std::vector<std::variant<Cut, Resizing, Padding, Warping>> record_;
  std::vector<TrackedBox> boxes_;
  std::vector<TrackedPoint> points_;
};

}  // namespace pixlane::detail
