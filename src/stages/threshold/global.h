// Thresholds that are the same for every pixel of one channel.
#pragma once

#include <span>

#include "pixlane/ops/threshold.h"
#include "stages/enhance/histogram.h"
#include "stages/point/point.h"

namespace pixlane::detail {

inline Shape bilevel_shape(const Shape& gray) {
  return {gray.height, gray.width, 1, DType::kUint8, Layout::kHw};
}

class FixedThresholdStage final : public PointStage {
 public:
  /// For a float32 image, `threshold` is rounded to that type, as in OpenCV and NumPy.
  FixedThresholdStage(const Shape& input, double threshold);
  void reference(const ImageView& in, const MutableImageView& out) const override;
  void encode(Jobs& jobs, const DeviceViews& views) const override;

 private:
  void map(const ImageView& in, const MutableImageView& out) const override;
  int32_t level_;  ///< As `is_above` takes it.
};

/// Finds Otsu's threshold, or the mean, from the histogram of a uint8 or uint16 image.
class SurveyedThresholdStage final : public CountingStage {
 public:
  SurveyedThresholdStage(const Shape& input, ThresholdMethod method)
      : CountingStage(input, bilevel_shape(input)), is_otsu_(method == ThresholdMethod::kOtsu) {}

  void reference(const ImageView& in, const MutableImageView& out) const override;
  [[nodiscard]] std::unique_ptr<Survey> start_survey() const override;
  void run(RowSource& in, int64_t top, const MutableImageView& out,
           Workspace& workspace) const override;
  [[nodiscard]] int64_t device_scratch_bytes() const override;
  void encode(Jobs& jobs, const DeviceViews& views) const override;

 private:
  class Level;

  [[nodiscard]] int32_t level_of(std::span<const int64_t> counts) const;

  bool is_otsu_;
};

/// The CPU kernel, for packed views. `level` is as `is_above` takes it, and from -1 to white for
/// integers.
void compare_with_level(int32_t level, const ImageView& in, const MutableImageView& out);

}  // namespace pixlane::detail
