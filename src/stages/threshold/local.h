// Thresholds from the mean and deviation of the window around each pixel.
#pragma once

#include "pixlane/ops/threshold.h"
#include "stages/enhance/window_sums.h"
#include "stages/threshold/threshold_job.h"

namespace pixlane::detail {

inline constexpr int64_t kLongestThresholdSide = 1023;

/// Sauvola's threshold or the local mean, of one channel of uint8 or uint16. Each comparison is
/// exact, and each border is scikit-image's for that method.
class LocalThresholdStage final : public WindowSumsStage {
 public:
  LocalThresholdStage(const Shape& input, ThresholdMethod method, const Size& size, uint32_t white);

  void reference(const ImageView& in, const MutableImageView& out) const override;
  [[nodiscard]] Needs needs() const override {
    return {.scratch_bytes = scratch_bytes(),
            .strip_rows = halo_strip_rows(),
            .extra_work_bytes = 8 * output().bytes()};
  }
  void run(RowSource& in, int64_t top, const MutableImageView& out,
           Workspace& workspace) const override;
  [[nodiscard]] int64_t device_scratch_bytes() const override;
  void encode(Jobs& jobs, const DeviceViews& views) const override;

 private:
  /// Whether a column's two sums are too large to share 64 bits on a device.
  [[nodiscard]] bool keeps_squares_apart() const;

  WindowRule rule_;
};

/// The CPU kernel. `in` is one row, and `width` is the window's.
void threshold_row(const WindowRule& rule, int64_t width, const LocalLines& lines,
                   const ImageView& in, std::byte* out);

}  // namespace pixlane::detail
