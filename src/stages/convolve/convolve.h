// Correlation with weights, in one pass or two.
#pragma once

#include "stages/convolve/convolve_cpu.h"
#include "stages/convolve/fourier.h"
#include "stages/convolve/weights.h"
#include "stages/margins.h"
#include "stages/window.h"

namespace pixlane::detail {

class ConvolveStage final : public WindowStage {
 public:
  ConvolveStage(const Shape& shape, Convolution convolution, Border border);

  void reference(const ImageView& in, const MutableImageView& out) const override;
  void prepare_for_cpu() override;
  /// Rows are made in pairs, so an odd strip would waste one.
  [[nodiscard]] Needs needs() const override {
    if (!fourier_) return {.scratch_bytes = places_.end, .strip_rows = 2 * kChunkRows};
    return {.scratch_bytes = places_.end + fourier_->scratch_bytes(),
            .held_bytes = fourier_->held_bytes(),
            .strip_rows = fourier_->strip_rows()};
  }
  void run(RowSource& in, int64_t top, const MutableImageView& out,
           Workspace& workspace) const override;
  [[nodiscard]] int64_t device_scratch_bytes() const override;
  void encode(Jobs& jobs, const DeviceViews& views) const override;

 private:
  static constexpr int64_t kChunkRows = 32;
  /// Widened rows are made for this many values at a time, and their halo.
  static constexpr int64_t kBlockValues = 480;

  /// Where things are in the scratch, after a pointer to each row that a chunk reads.
  struct Places {
    int64_t spare_row;  ///< Takes the second row of a pair that has only one.
    int64_t lines;      ///< Two: between the passes, or on their way to be widened.
    int64_t line_bytes;
    int64_t patch;  ///< Copies of the rows' ends, short rows, or widened ones.
    int64_t patch_pitch;
    int64_t end;
  };
  struct Chunk;

  void in_one_pass(const Chunk& chunk) const;
  void in_one_widened_pass(const Chunk& chunk) const;
  void in_two_passes(const Chunk& chunk) const;

  Convolution convolution_;
  RowPairFilter first_;
  RowPairFilter second_;
  std::unique_ptr<FourierCorrelation> fourier_;  // Its scratch follows the rest.
  Margins margins_;
  Places places_{};
  std::vector<std::byte> zeros_;
};

}  // namespace pixlane::detail
