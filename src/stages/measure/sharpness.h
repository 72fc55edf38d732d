// Sharpness scores: sums over the interior pixels of a gray image, or of each of its tiles.
#pragma once

#include <array>
#include <optional>
#include <span>
#include <vector>

#include "device/launches.h"
#include "pixlane/ops/measures.h"
#include "stages/measure/measure_job.h"
#include "stages/stage.h"

namespace pixlane::detail {

/// How far the method reads around a pixel. Pixels nearer than that to the edge are not scored.
constexpr int margin_of(SharpnessMethod method) {
  return method == SharpnessMethod::kRobust ? 2 : 1;
}

/// Sums of bytes are exact: the largest term is under 2^24, and a patch has 2^16 pixels.
using PatchSums = std::array<double, kPatchSums>;

/// The sums over `patch`, which lies at least the margin inside the packed view `image`. The kernel
/// may read any part of the rows that it needs.
PatchSums sum_patch(SharpnessMethod method, const ImageView& image, const Rect& patch);
PatchSums sum_patch_reference(SharpnessMethod method, const ImageView& image, const Rect& patch);

/// Adds up a patch's columns, in the order that measure_job.h gives.
double sum_of_columns(std::span<const double> columns);

class SharpnessStage final : public Stage {
 public:
  SharpnessStage(const Shape& gray, SharpnessMethod method, const std::optional<Size>& grid);

  void reference(const ImageView& in, const MutableImageView& out) const override;
  [[nodiscard]] Needs needs() const override { return {.access = Access::kSurvey}; }
  [[nodiscard]] std::unique_ptr<Survey> start_survey() const override;
  void run(RowSource& in, int64_t top, const MutableImageView& out,
           Workspace& workspace) const override;
  [[nodiscard]] int64_t device_scratch_bytes() const override;
  void encode(Jobs& jobs, const DeviceViews& views) const override;

 private:
  class Patches;
  /// How one axis is cut. Every tile has `per_tile` patches, of which the last may be empty.
  struct Axis {
    Axis() = default;
    Axis(int64_t length, int64_t tiles, int64_t margin, int64_t longest_patch);
    [[nodiscard]] int64_t patches() const { return std::ssize(*edges) - 1; }
    [[nodiscard]] int64_t start(int64_t patch) const { return (*edges)[patch]; }
    [[nodiscard]] int64_t length(int64_t patch, int64_t count = 1) const {
      return start(patch + count) - start(patch);
    }

    int64_t per_tile = 0;
    Table edges;
  };

  Cut plan(const Cut& wanted) override;
  [[nodiscard]] Rect patch_at(int64_t row, int64_t column) const;
  /// Fills `out` with the map's rows from `top` on.
  void score(std::span<const PatchSums> sums, int64_t top, const MutableImageView& out) const;

  SharpnessMethod method_;
  Axis rows_;
  Axis columns_;
};

}  // namespace pixlane::detail
