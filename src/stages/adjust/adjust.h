// Brightness, contrast, saturation, hue and gamma.
#pragma once

#include <array>
#include <atomic>
#include <span>
#include <vector>

#include "stages/stage.h"

namespace pixlane::detail {

struct Adjustment {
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
  float mean = 0;                  ///< The gray that contrast moves away from.
  const uint8_t* table = nullptr;  ///< For the gamma of bytes.
};

/// The value of white.
constexpr float white_of(DType dtype) {
  if (dtype == DType::kFloat32) return 1;
  return dtype == DType::kUint8 ? 255 : 65535;
}

/// Grays are summed as whole levels, so that the order of summing cannot matter.
constexpr float levels_per_unit(DType dtype) {
  if (dtype == DType::kFloat32) return 0x1p24F;
  return dtype == DType::kUint8 ? 1 : 256;
}

/// Some adjustments in one pass, or in two if contrast is among them: the first finds the mean gray
/// after the adjustments before it, and stores nothing. Alpha is kept.
///
/// Bytes follow Pillow. Other types are clamped to 0..white, and worked on in float32; after each
/// adjustment they are clamped again, and uint16 is rounded to even.
class AdjustStage final : public Stage {
 public:
  /// Each kind may appear once, and gamma only alone. Saturation and hue need three channels.
  AdjustStage(const Shape& shape, std::span<const Adjustment> adjustments);

  [[nodiscard]] Cut absorbable(const Cut& wanted) const override { return wanted; }
  void reference(const ImageView& in, const MutableImageView& out) const override;
  [[nodiscard]] bool surveys() const override { return before_contrast().size() < steps_.size(); }
  void survey(RowSource& in, int64_t top, int64_t bottom) override;
  void run(RowSource& in, int64_t top, const MutableImageView& out,
           Workspace& workspace) const override;
  [[nodiscard]] int64_t device_scratch_bytes() const override;
  void encode(Jobs& jobs, const DeviceViews& views) const override;

  [[nodiscard]] std::span<const AdjustProgram::Step> steps() const { return steps_; }
  [[nodiscard]] std::span<const AdjustProgram::Step> before_contrast() const;

 private:
  Cut plan(const Cut& wanted) override;
  /// The mean, to the nearest level, of grays whose levels add up to `sum`.
  [[nodiscard]] float mean_of(int64_t sum) const;

  std::vector<AdjustProgram::Step> steps_;
  std::vector<uint8_t> table_;
  Rect made_;  // The part of the input that is adjusted. Contrast surveys the rest too.
  std::atomic<int64_t> sum_{0};
};

/// The CPU kernels, for packed views. If `out` is null they store nothing, and return the sum of
/// the results' gray levels.
int64_t adjust_bytes(const AdjustProgram& program, const ImageView& in,
                     const MutableImageView* out);
int64_t adjust_values(const AdjustProgram& program, const ImageView& in,
                      const MutableImageView* out);

}  // namespace pixlane::detail
