// An operator's call that is planned once and run many times. Planning takes longer than most
// kernels take for a small image.
#pragma once

#include "exec/plan.h"
#include "pixlane/step.h"

namespace pixlane::detail {

/// Threads may share it.
class PlannedCall {
 public:
  /// Returns whether a call with this image can be planned, or can use the plan for an alike one.
  static bool takes(const ImageView& image);

  /// The step has been checked, and calls no function.
  PlannedCall(Step step, const ImageView& image);
  PlannedCall(const PlannedCall&) = delete;
  PlannedCall& operator=(const PlannedCall&) = delete;

  [[nodiscard]] const Step& step() const { return step_; }
  [[nodiscard]] const Shape& result() const { return result_; }
  /// Returns the memory that its tables take.
  [[nodiscard]] int64_t held_bytes() const;

  /// Returns whether the plan can fill `out` from `image`.
  [[nodiscard]] bool fills(const MutableImageView& out, const ImageView& image) const;
  /// `image` has the shape and the alpha of the one that was planned for.
  void run(const ImageView& image, const MutableImageView& out) const;

 private:
  Step step_;
  Shape result_;
  Plan plan_;
};

}  // namespace pixlane::detail
