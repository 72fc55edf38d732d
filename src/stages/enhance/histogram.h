// The stages that work from each channel's histogram of the whole image.
#pragma once

#include <mutex>
#include <vector>

#include "stages/stage.h"

namespace pixlane::detail {

class CountingStage : public Stage {
 public:
  using Stage::Stage;

  void prepare_for_cpu() override { counts_.resize(counts_shape().bytes() / 4); }
  [[nodiscard]] int64_t scratch_bytes() const override { return counts_shape().bytes(); }
  [[nodiscard]] int64_t held_bytes() const override { return 3 * counts_shape().bytes(); }
  [[nodiscard]] bool surveys() const override { return true; }
  void survey(RowSource& in, int64_t top, int64_t bottom) override;

 protected:
  /// The levels of each channel in turn: after the survey, or by plain counting.
  [[nodiscard]] const std::vector<int64_t>& counts() const { return counts_; }
  [[nodiscard]] std::vector<int64_t> counts_of(const ImageView& in) const;
  /// Those of a device, or of one thread.
  [[nodiscard]] Shape counts_shape() const;
  /// The part of the full output that is made.
  [[nodiscard]] const Rect& made() const { return made_; }

 private:
  Cut plan(const Cut& wanted) override {
    made_ = wanted.rect;
    return Cut::of(input());
  }

  Rect made_;
  std::mutex mutex_;
  std::vector<int64_t> counts_;
};

class HistogramStage final : public CountingStage {
 public:
  explicit HistogramStage(const Shape& input);

  void reference(const ImageView& in, const MutableImageView& out) const override;
  void run(RowSource& in, int64_t top, const MutableImageView& out,
           Workspace& workspace) const override;
  [[nodiscard]] int64_t device_scratch_bytes() const override { return counts_shape().bytes(); }
  void encode(Jobs& jobs, const DeviceViews& views) const override;
};

class EqualizeStage final : public CountingStage {
 public:
  explicit EqualizeStage(const Shape& shape) : CountingStage(shape, shape) {}

  void reference(const ImageView& in, const MutableImageView& out) const override;
  void end_survey() override { tables_ = tables_of(counts()); }
  void run(RowSource& in, int64_t top, const MutableImageView& out,
           Workspace& workspace) const override;
  [[nodiscard]] int64_t device_scratch_bytes() const override { return 2 * counts_shape().bytes(); }
  void encode(Jobs& jobs, const DeviceViews& views) const override;

 private:
  [[nodiscard]] std::vector<uint16_t> tables_of(const std::vector<int64_t>& counts) const;

  std::vector<uint16_t> tables_;
};

/// The CPU kernel, for packed views. `tables` has all the levels of each colour in turn.
void look_up_colours(const uint16_t* tables, const ImageView& in, const MutableImageView& out);

}  // namespace pixlane::detail
