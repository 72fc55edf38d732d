// Running a stage of one channel on the luminance of an image that has more.
#pragma once

#include <memory>

#include "stages/stage.h"

namespace pixlane::detail {

/// Colours keep their hue, as `chroma_scale` says, and a second or fourth channel is kept.
class LuminanceStage final : public Stage {
 public:
  /// `inner` surveys, reads in order, and asks for `halo` more rows than it makes.
  LuminanceStage(const Shape& shape, std::unique_ptr<Stage> inner, int64_t halo, uint32_t white);

  void reference(const ImageView& in, const MutableImageView& out) const override;
  void prepare_for_cpu() override { inner_->prepare_for_cpu(); }
  [[nodiscard]] Needs needs() const override;
  [[nodiscard]] int64_t rows_asked(int64_t count) const override { return count + halo_; }
  [[nodiscard]] std::unique_ptr<Survey> start_survey() const override;
  void run(RowSource& in, int64_t top, const MutableImageView& out,
           Workspace& workspace) const override;
  [[nodiscard]] int64_t device_scratch_bytes() const override;
  void encode(Jobs& jobs, const DeviceViews& views) const override;

 private:
  class GraySurvey;

  Cut plan(const Cut& wanted) override;
  /// The rows that `inner_` makes at once, and the room for those that it reads.
  [[nodiscard]] Shape made_shape() const;
  [[nodiscard]] Shape read_shape() const;

  std::unique_ptr<Stage> gray_;
  std::unique_ptr<Stage> inner_;
  int64_t halo_;
  uint32_t white_;
  Rect made_;
};

/// The CPU kernel, for packed views. `luminance` has no gaps, and 32 more values may be read.
void relight(const ImageView& in, const std::byte* luminance, uint32_t white,
             const MutableImageView& out);

}  // namespace pixlane::detail
