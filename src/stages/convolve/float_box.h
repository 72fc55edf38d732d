// The mean of a window of floats, at a cost that does not depend on its size.
//
// A running sum would depend on where it began, and so on strips and threads. Instead each axis is
// cut into blocks as long as the window, counted from the full image's border. A window is then the
// *tail* of one block, summed from its end backwards, plus the *head* of the next, which may be
// empty. Each starts at 0. Columns are averaged first, and then rows.
#pragma once

#include "stages/margins.h"
#include "stages/window.h"

namespace pixlane::detail {

struct Blocks {
  int64_t side;
  int64_t phase;  ///< Where the first window starts in its block.

  /// The end of the block that window `i` starts in.
  [[nodiscard]] int64_t end_for(int64_t i) const { return i + side - (i + phase) % side; }
  [[nodiscard]] float scale() const { return 1 / static_cast<float>(side); }
};

class FloatBoxStage final : public WindowStage {
 public:
  using WindowStage::WindowStage;

  [[nodiscard]] Blocks down() const { return blocks_of(window().rows, window().height); }
  [[nodiscard]] Blocks along() const { return blocks_of(window().columns, window().width); }

  void reference(const ImageView& in, const MutableImageView& out) const override;
  void prepare_for_cpu() override;
  [[nodiscard]] Needs needs() const override;
  void run(RowSource& in, int64_t top, const MutableImageView& out,
           Workspace& workspace) const override;
  [[nodiscard]] int64_t device_scratch_bytes() const override;
  void encode(Jobs& jobs, const DeviceViews& views) const override;

 private:
  static Blocks blocks_of(const Extension& axis, int64_t side) {
    return {side, (axis.start + side / 2) % side};
  }

  Margins margins_;
  std::vector<float> zeros_;
};

/// The CPU averages this many rows at once, a row in each lane.
inline constexpr int64_t kMeanRows = 8;

/// The CPU kernels. `sums` may be `before`.
void add_floats(const float* before, const float* row, int64_t count, float* sums);
/// Adds `row` to `heads`, and makes the means of those and `tails`.
void mean_down(const float* row, const float* tails, float scale, int64_t count, float* heads,
               float* means);
/// Averages along `kMeanRows` lines, into as many rows as `out` has. Three times as many lines
/// after those are overwritten. A line has room for two vectors more than its values.
void mean_along(float* lines, int64_t pitch, const Blocks& blocks, const MutableImageView& out);

}  // namespace pixlane::detail
