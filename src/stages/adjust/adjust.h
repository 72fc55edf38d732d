// Brightness, contrast, saturation, hue and gamma.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "stages/adjust/adjust_job.h"
#include "stages/stage.h"

namespace pixlane::detail {

struct Adjustment {
  /// The kernels rely on the order. Those before the hue scale about a pivot, and the first two
  /// treat each value on its own.
  enum class Kind : uint8_t { kBrightness, kContrast, kSaturation, kHue, kGamma };

  Kind kind;
  double amount;
};

/// What the kernels are given.
struct AdjustProgram {
  struct Step {
    Adjustment::Kind kind;
    float amount;  ///< For the hue of bytes, what is added to it modulo 256.
  };

  std::span<const Step> steps;
  float white = 255;
  float mean = 0;                  ///< The gray that contrast moves away from.
  const uint8_t* table = nullptr;  ///< For the gamma of bytes.
};

/// Grays are summed as whole levels, so that the order of summing cannot matter.
constexpr float levels_per_unit(DType dtype) {
  if (dtype == DType::kFloat32) return 0x1p24F;
  return dtype == DType::kUint8 ? 1 : 256;
}

using RangeSums = std::array<int64_t, kRangeSums>;

/// Some adjustments in one pass, or in two if contrast is among them. The first pass then finds the
/// mean gray after the adjustments before contrast. It stores nothing, which spares an image
/// between the passes. A second or fourth channel is kept.
///
/// Bytes follow Pillow. Other types are clamped to 0..white, and worked on in float32; after each
/// adjustment they are clamped again, and uint16 is rounded to even.
///
/// Clamping would destroy floats that are not a picture from 0 to 1, such as elevations. So floats
/// are always surveyed, and an image that `is_out_of_bounds` anywhere is adjusted without clamping.
class AdjustStage final : public Stage {
 public:
  /// Each kind may appear once, and gamma only alone. Saturation and hue need three channels.
  /// For floats, contrast must come first.
  /// `white` is `white_of` the type, or for uint16 perhaps less.
  AdjustStage(const Shape& shape, std::span<const Adjustment> adjustments, float white);

  [[nodiscard]] Cut absorbable(const Cut& wanted) const override { return wanted; }
  void reference(const ImageView& in, const MutableImageView& out) const override;
  [[nodiscard]] Needs needs() const override {
    return {.access = has_contrast() || is_float() ? Access::kSurvey : Access::kInOrder};
  }
  [[nodiscard]] std::unique_ptr<Survey> start_survey() const override;
  void run(RowSource& in, int64_t top, const MutableImageView& out,
           Workspace& workspace) const override;
  [[nodiscard]] int64_t device_scratch_bytes() const override;
  void encode(Jobs& jobs, const DeviceViews& views) const override;

  [[nodiscard]] std::span<const AdjustProgram::Step> steps() const { return steps_; }
  [[nodiscard]] std::span<const AdjustProgram::Step> before_contrast() const;
  /// Returns what each byte becomes, or nothing unless the stage treats every byte on its own.
  [[nodiscard]] std::vector<uint16_t> as_table() const;

 private:
  class Sums;

  Cut plan(const Cut& wanted) override;
  /// The mean, to the nearest level, of grays whose levels add up to `sum`.
  [[nodiscard]] float mean_of(int64_t sum) const;
  [[nodiscard]] bool has_contrast() const { return before_contrast().size() < steps_.size(); }
  [[nodiscard]] bool is_float() const { return input().dtype == DType::kFloat32; }
  // These two are the reference's.
  /// Adds rows of floats to `sums`. The mean is left out unless there is contrast.
  void add_range(const ImageView& rows, RangeSums& sums) const;
  void run_unbounded(const ImageView& in, const RangeSums& sums, const MutableImageView& out) const;

  float white_;
  std::vector<AdjustProgram::Step> steps_;
  std::vector<uint8_t> table_;
  Rect made_;  // The part of the input that is adjusted. A survey reads the rest too.
};

/// The CPU kernels, for packed views. If `out` is null they store nothing, and return the sum of
/// the results' gray levels.
int64_t adjust_bytes(const AdjustProgram& program, const ImageView& in,
                     const MutableImageView* out);
int64_t adjust_values(const AdjustProgram& program, const ImageView& in,
                      const MutableImageView* out);
/// The program's mean is the unbounded one.
void adjust_unbounded_values(const AdjustProgram& program, const ImageView& in,
                             const MutableImageView& out);
/// It does not count the outliers, but sets their sum to 1 if there are any.
void add_float_range(const ImageView& in, bool needs_mean, RangeSums& sums);

}  // namespace pixlane::detail
