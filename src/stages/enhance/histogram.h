// The stages that work from each channel's histogram of the whole image.
#pragma once

#include <mutex>
#include <vector>

#include "stages/enhance/kernels.h"
#include "stages/stage.h"

namespace pixlane::detail {

class CountingStage : public Stage {
 public:
  using Stage::Stage;

  [[nodiscard]] Needs needs() const override;
  [[nodiscard]] std::unique_ptr<Survey> start_survey() const override;

 protected:
  class Counts;

  /// Counts the levels of each channel in turn, for the references.
  [[nodiscard]] std::vector<int64_t> counts_of(const ImageView& in) const;
  /// The shape of the counts of a device, or of one thread.
  [[nodiscard]] Shape counts_shape() const;
  /// The part of the full output that is made.
  [[nodiscard]] const Rect& made() const { return made_; }
  /// Adds the jobs that count levels, make a table for each colour with the kernel `tabling`, and
  /// look the colours up. They take twice the counts' size in scratch.
  void add_look_up(Jobs& jobs, const DeviceViews& views, EnhanceKernel tabling,
                   bool is_autocontrast = false, Table following = nullptr) const;

 private:
  Cut plan(const Cut& wanted) override {
    made_ = wanted.rect;
    return Cut::of(input());
  }

  Rect made_;
};

class CountingStage::Counts : public Survey {
 public:
  explicit Counts(const Shape& input);
  void add(RowSource& in, int64_t top, int64_t bottom) final;
  [[nodiscard]] const std::vector<int64_t>& counts() const { return counts_; }

 private:
  Shape input_;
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
  [[nodiscard]] std::unique_ptr<Survey> start_survey() const override;
  void run(RowSource& in, int64_t top, const MutableImageView& out,
           Workspace& workspace) const override;
  [[nodiscard]] int64_t device_scratch_bytes() const override { return 2 * counts_shape().bytes(); }
  void encode(Jobs& jobs, const DeviceViews& views) const override;

 private:
  class Tables;

  [[nodiscard]] std::vector<uint16_t> tables_of(const std::vector<int64_t>& counts) const;
};

/// The CPU kernel, for packed views. `tables` has all the levels of each colour in turn.
void look_up_colours(const uint16_t* tables, const ImageView& in, const MutableImageView& out);

}  // namespace pixlane::detail
