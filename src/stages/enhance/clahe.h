// Contrast-limited adaptive histogram equalisation of one channel. Its arithmetic is in rules.h.
#pragma once

#include <vector>

#include "pixlane/parameters.h"
#include "stages/enhance/enhance_job.h"
#include "stages/stage.h"

namespace pixlane::detail {

/// What the CPU kernel knows of each output column. They go on to a multiple of 32.
struct ClaheColumns {
  /// Where a column's words start: for uint8 those of its pair of tiles, else those of each.
  std::vector<int32_t> first;
  std::vector<int32_t> second;
  std::vector<float> share;
};

class ClaheStage final : public Stage {
 public:
  ClaheStage(const Shape& shape, double clip_limit, const Size& grid);

  void reference(const ImageView& in, const MutableImageView& out) const override;
  void prepare_for_cpu() override;
  [[nodiscard]] Needs needs() const override {
    return {.access = Access::kSurvey,
            .scratch_bytes = (grid_.width + 1) * entries_ * 4,
            .held_bytes = device_scratch_bytes() + 12 * output().width};
  }
  [[nodiscard]] std::unique_ptr<Survey> start_survey() const override;
  void run(RowSource& in, int64_t top, const MutableImageView& out,
           Workspace& workspace) const override;
  [[nodiscard]] int64_t device_scratch_bytes() const override { return tiles() * entries_ * 6; }
  void encode(Jobs& jobs, const DeviceViews& views) const override;

 private:
  class Tables;
  /// A row or column past the image's end: the one that it reflects, and its tile.
  struct Padding {
    int64_t source;
    int64_t tile;
  };

  Cut plan(const Cut& wanted) override;
  [[nodiscard]] int64_t tiles() const { return grid_.height * grid_.width; }
  [[nodiscard]] std::vector<uint16_t> tables_of(const std::vector<uint32_t>& counts) const;
  /// Adds whole rows to the counts of one row of tiles.
  void count(const ImageView& rows, std::span<uint32_t> counts) const;
  /// Puts the entries of two rows of tables side by side, as the kernel takes them.
  void pack(const uint16_t* tables, int64_t upper, int64_t lower, uint32_t* words) const;

  Size grid_;
  Size tile_;
  int64_t entries_;
  Clipping clipping_{};
  TileAxis rows_{};
  TileAxis columns_{};

  std::vector<Padding> padding_rows_;
  std::vector<Padding> padding_columns_;
  ClaheColumns for_kernel_;
};

/// The CPU kernel, for one row. A word has the four entries of a uint8, or the upper and lower ones
/// of a uint16's node.
void blend_tiles(const uint32_t* words, const ClaheColumns& columns, float row_share,
                 const ImageView& in, std::byte* out);

}  // namespace pixlane::detail
