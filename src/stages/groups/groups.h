// Running a stage on each group of an image's channels. This is how kernels of up to four channels
// serve any number. A `SpreadStage` sorts the rows into groups, and a `GroupsStage` must follow it.
#pragma once

#include <memory>
#include <vector>

#include "stages/groups/grouping.h"
#include "stages/point/point.h"
#include "stages/stage.h"

namespace pixlane::detail {

/// Makes the spread image. As a point stage it absorbs every cut, so the planner puts no copy
/// between it and the next stage.
class SpreadStage final : public PointStage {
 public:
  SpreadStage(const Shape& input, const Grouping& grouping);

  [[nodiscard]] bool accepts(const ImageView& /*in*/, const ImageView& out) const override {
    return is_packed(out);
  }
  void reference(const ImageView& in, const MutableImageView& out) const override;
  void encode(Jobs& jobs, const DeviceViews& views) const override;

 private:
  void map(const ImageView& in, const MutableImageView& out) const override;

  std::vector<Grouping::Move> moves_;
};

class GroupsStage final : public Stage {
 public:
  /// `image` is the shape before it was spread. There is a stage for each group. They differ only
  /// in values such as a fill, so they ask for the same rows, and they are not serial. If any
  /// channel is kept, they change neither the size nor the type.
  GroupsStage(const Shape& image, const Grouping& grouping,
              std::vector<std::unique_ptr<Stage>> stages);

  [[nodiscard]] const Stage& first() const { return *stages_.front(); }
  [[nodiscard]] Cut absorbable(const Cut& wanted) const override;
  [[nodiscard]] Needs needs() const override;
  [[nodiscard]] int64_t rows_asked(int64_t count) const override;
  [[nodiscard]] bool accepts(const ImageView& in, const ImageView& /*out*/) const override {
    return is_packed(in);
  }
  void reference(const ImageView& in, const MutableImageView& out) const override;
  void prepare_for_cpu() override;
  [[nodiscard]] std::unique_ptr<Survey> start_survey() const override;
  void run(RowSource& in, int64_t top, const MutableImageView& out,
           Workspace& workspace) const override;
  [[nodiscard]] int64_t device_scratch_bytes() const override;
  void encode(Jobs& jobs, const DeviceViews& views) const override;

 private:
  class Surveys;

  Cut plan(const Cut& wanted) override;
  /// So many rows of all the groups' results, spread.
  [[nodiscard]] Shape results_shape(int64_t rows) const;
  /// The rows that all groups survey at a time.
  [[nodiscard]] int64_t survey_rows() const;
  /// The groups' workspaces, which are set up in the scratch when it is first used.
  Workspace* workspaces_in(Workspace& workspace) const;

  Grouping grouping_;
  std::vector<std::unique_ptr<Stage>> stages_;
  std::vector<Grouping::Move> results_;
  std::vector<Grouping::Move> kept_;
  Rect made_;  // The part of the input that kept channels come from.

  int64_t step_ = 1;  // The rows that all groups make at a time.
  // The scratch has the workspaces, then each stage's scratch, and then the results.
  int64_t workspace_bytes_ = 0;
  int64_t stage_bytes_ = 0;
};

}  // namespace pixlane::detail
