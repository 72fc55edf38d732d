// The stage that counts codes as it finds them, a tile at a time.
#pragma once

#include <span>
#include <vector>

#include "stages/lbp/lbp.h"

namespace pixlane::detail {

/// Its result has the scales in turn, within each the cells in reading order, and then the bins.
class LbpHistogramStage final : public PatternStage {
 public:
  LbpHistogramStage(const Shape& gray, const LbpHistogram& op);

  void reference(const ImageView& in, const MutableImageView& out) const override;
  [[nodiscard]] Needs needs() const override;
  [[nodiscard]] std::unique_ptr<Survey> start_survey() const override;
  void run(RowSource& in, int64_t top, const MutableImageView& out,
           Workspace& workspace) const override;
  [[nodiscard]] int64_t device_scratch_bytes() const override { return 4 * output().width; }
  void encode(Jobs& jobs, const DeviceViews& views) const override;

 private:
  class Counts;
  struct Scale {
    std::shared_ptr<const Circle> circle;
    Table bins_of_patterns;  ///< Null if a code is its own bin.
    int64_t bins;
    int64_t bins_before;  ///< Of one cell, in the scales before this one.
  };

  static std::vector<Scale> scales_of(const LbpHistogram& op);
  static int reach_of(std::span<const Scale> scales);
  LbpHistogramStage(const Shape& gray, const LbpHistogram& op, std::vector<Scale> scales);

  [[nodiscard]] int64_t cells() const { return int64_t{grid_.cells_down} * grid_.cells_across; }
  [[nodiscard]] int64_t start_of(const Scale& scale, int64_t cell) const {
    return scale.bins_before * cells() + cell * scale.bins;
  }
  [[nodiscard]] int64_t tile_bytes() const;
  /// Adds a strip to `counts`, which is like the result for one row of cells.
  void count_strip(RowSource& in, const Rect& strip, std::span<uint32_t> counts,
                   std::byte* scratch) const;
  void normalise(std::span<const int64_t> counts, const MutableImageView& out) const;

  std::vector<Scale> scales_;
  LbpGrid grid_;
  Norm norm_;
};

}  // namespace pixlane::detail
