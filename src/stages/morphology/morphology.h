// Erosion and dilation: each channel's least or greatest value under a structuring element.
//
// The element is a union of rectangles, from wide and low to narrow and tall. The extreme down the
// first one's columns is widened by as much as it is wider than the second, then merged with the
// extreme down the second one's columns, and so on. The cost follows the element's outline at most,
// and not its area.
#pragma once

#include <vector>

#include "stages/morphology/element.h"
#include "stages/window.h"

namespace pixlane::detail {

struct Folds;

enum class Extreme : uint8_t { kLeast, kGreatest };

/// What lies outside the image takes no part. As every rectangle holds the anchor, that is the same
/// as repeating the edges.
class MorphologyStage final : public WindowStage {
 public:
  MorphologyStage(const Shape& shape, Element element, Extreme extreme);

  void reference(const ImageView& in, const MutableImageView& out) const override;
  void prepare_for_cpu() override;
  [[nodiscard]] Needs needs() const override;
  void run(RowSource& in, int64_t top, const MutableImageView& out,
           Workspace& workspace) const override;
  [[nodiscard]] int64_t device_scratch_bytes() const override;
  void encode(Jobs& jobs, const DeviceViews& views) const override;

 private:
  class Tile;

  /// A pass along a line, on the CPU. If `merged` is not 0, that part of the element joins in.
  struct Pass {
    AxisPass taps;
    size_t merged = 0;
  };

  /// A pixel of the element, from the window's top left.
  struct Point {
    int64_t y;
    int64_t x;
  };

  [[nodiscard]] std::vector<Point> points() const;
  /// The work of `run` for an element of so few pixels that it is one fold of the input's rows.
  void run_directly(const Folds& folds, const Rows& rows, int64_t top,
                    const MutableImageView& out) const;

  /// As `rank_of` takes it.
  [[nodiscard]] uint32_t inverter() const { return extreme_ == Extreme::kLeast ? 0 : UINT32_MAX; }
  [[nodiscard]] int64_t halo_bytes() const { return (window().width - 1) * input().pixel_bytes(); }
  /// The CPU takes so many bytes of each row at a time.
  [[nodiscard]] int64_t tile_bytes() const;
  [[nodiscard]] int64_t line_pitch() const;

  Element element_;
  Extreme extreme_;
  /// The CPU uses one of these two.
  std::vector<Point> few_points_;
  std::vector<Pass> passes_;
};

}  // namespace pixlane::detail
