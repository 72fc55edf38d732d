// Cutting an image into a sequence of squares.
#pragma once

#include "stages/stage.h"

namespace pixlane::detail {

/// Each row of the output is one patch's pixels, `frames` times over. The patches come in squares
/// of `block` a side, and both those and the patches within one go row by row. Pixels stay whole,
/// so normalising comes afterwards and writes each float straight to its place.
class PatchStage final : public Stage {
 public:
  /// The input's sides must be multiples of `side * block`.
  PatchStage(const Shape& input, int64_t side, int64_t block, int64_t frames);

  [[nodiscard]] Cut absorbable(const Cut& /*wanted*/) const override { return Cut::of(output()); }
  [[nodiscard]] int64_t rows_asked(int64_t /*count*/) const override { return side_ * block_; }
  [[nodiscard]] int64_t rows_reached(int64_t count) const override {
    return (count / in_a_band() + 2) * side_ * block_;
  }
  void reference(const ImageView& in, const MutableImageView& out) const override;
  void run(RowSource& in, int64_t top, const MutableImageView& out,
           Workspace& workspace) const override;
  void encode(Jobs& jobs, const DeviceViews& views) const override;

 private:
  Cut plan(const Cut& /*wanted*/) override { return Cut::of(input()); }
  /// The patches in one row of blocks.
  [[nodiscard]] int64_t in_a_band() const { return input().width / side_ * block_; }

  int64_t side_;
  int64_t block_;
  int64_t frames_;
};

/// Returns the row and the column of a patch, in a grid of so many columns.
inline std::pair<int64_t, int64_t> place_of_patch(int64_t patch, int64_t columns, int64_t block) {
  const int64_t in_band = patch % (columns * block);
  return {patch / (columns * block) * block + in_band / block % block,
          in_band / (block * block) * block + in_band % block};
}

}  // namespace pixlane::detail
