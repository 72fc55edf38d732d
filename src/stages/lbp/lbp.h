// The stage that gives each pixel of a gray image its code, and what the histogram's shares with
// it.
#pragma once

#include <memory>

#include "stages/lbp/tile.h"

namespace pixlane::detail {

/// Its window is a square that holds each of its circles.
class PatternStage : public WindowStage {
 public:
  PatternStage(const Shape& gray, const Shape& output, int reach, Compat compat);

 protected:
  [[nodiscard]] int64_t strip_rows() const { return std::max(halo_strip_rows(), LbpTile::kRows); }
  /// For the references, of the window at (y, x).
  [[nodiscard]] uint32_t pattern_at(const ImageView& in, const Circle& circle, int64_t y,
                                    int64_t x) const;
  [[nodiscard]] double variance_at(const ImageView& in, const Circle& circle, int64_t y,
                                   int64_t x) const;

  /// Calls `body(part, codes)` for each tile of `strip`, which has up to `LbpTile::kRows`. `method`
  /// is the circle's, or `kDefault`.
  template <class Body>
  void for_each_tile(const Rows& rows, const Rect& strip, const Circle& circle, LbpMethod method,
                     std::byte* scratch, const Body& body) const {
    for (int64_t left = 0; left < strip.width; left += LbpTile::kColumns) {
      const Rect part{strip.top, left, strip.height,
                      std::min(LbpTile::kColumns, strip.width - left)};
      body(part, LbpTile(*this, rows, part, circle, comparison_, scratch).codes(method));
    }
  }

  /// Adds the job that makes `out`: one of `kStoresCodes` and so on.
  void add_job(Jobs& jobs, int makes, const Circle& circle, const LbpGrid& grid,
               const ImageView& in, const ImageView& out) const;

 private:
  [[nodiscard]] Corners corners_at(const ImageView& in, const LbpSample& sample, int64_t y,
                                   int64_t x) const;
  /// Where the middle of a window is in the whole image.
  [[nodiscard]] int whole_row(int64_t y) const;
  [[nodiscard]] int whole_column(int64_t x) const;

  int comparison_;
};

class LbpStage final : public PatternStage {
 public:
  LbpStage(const Shape& gray, std::shared_ptr<const Circle> circle, Compat compat);

  void reference(const ImageView& in, const MutableImageView& out) const override;
  [[nodiscard]] Needs needs() const override {
    return {.scratch_bytes = LbpTile::scratch_bytes(*circle_, input()), .strip_rows = strip_rows()};
  }
  void run(RowSource& in, int64_t top, const MutableImageView& out,
           Workspace& workspace) const override;
  void encode(Jobs& jobs, const DeviceViews& views) const override;

 private:
  std::shared_ptr<const Circle> circle_;
};

}  // namespace pixlane::detail
