// Refusing floats that are not a picture from 0 to 1, where clamping them would leave a blank page.
#pragma once

#include <memory>

#include "stages/stage.h"

namespace pixlane::detail {

/// Passes float32 on unchanged. Its survey throws at a finite value that is far outside 0 to 1. A
/// device cannot throw, so a chain that has this stage must be kept on the host.
class UnitRangeStage final : public Stage {
 public:
  UnitRangeStage(const Shape& shape, bool has_alpha) : Stage(shape, shape), has_alpha_(has_alpha) {}

  [[nodiscard]] Needs needs() const override { return {.access = Access::kSurvey}; }
  void reference(const ImageView& in, const MutableImageView& out) const override;
  [[nodiscard]] std::unique_ptr<Survey> start_survey() const override;
  void run(RowSource& in, int64_t top, const MutableImageView& out,
           Workspace& workspace) const override;
  void encode(Jobs& jobs, const DeviceViews& views) const override;

 private:
  Cut plan(const Cut& wanted) override {
    made_ = wanted.rect;
    return Cut::of(input());
  }

  bool has_alpha_;
  Rect made_;
};

}  // namespace pixlane::detail
