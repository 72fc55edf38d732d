// Scaling uint16 that uses only its low bits, such as a 12-bit camera's, up to the type's range.
#pragma once

#include "stages/enhance/histogram.h"

namespace pixlane::detail {

/// The depth is the least of 8, 10, 12, 14 and 16 bits that holds every value of the gray or the
/// colours. A second or fourth channel is kept.
class StretchStage final : public CountingStage {
 public:
  explicit StretchStage(const Shape& shape) : CountingStage(shape, shape) {}

  [[nodiscard]] Needs needs() const override { return {.access = Access::kSurvey}; }
  void reference(const ImageView& in, const MutableImageView& out) const override;
  [[nodiscard]] std::unique_ptr<Survey> start_survey() const override;
  void run(RowSource& in, int64_t top, const MutableImageView& out,
           Workspace& workspace) const override;
  [[nodiscard]] int64_t device_scratch_bytes() const override { return 2 * counts_shape().bytes(); }
  void encode(Jobs& jobs, const DeviceViews& views) const override {
    add_look_up(jobs, views, EnhanceKernel::kStretchTable);
  }
};

}  // namespace pixlane::detail
