// Affine and perspective warps.
#pragma once

#include "stages/stage.h"
#include "stages/warp/source_map.h"

namespace pixlane::detail {

/// A pixel whose centre maps outside the input is the fill. Taps beyond the edge repeat it.
///
/// Bilinear bytes have four weights that sum to 2^kBlendBits, and the result is truncated. Other
/// filtered values are interpolated in float32, across and then down; uint8 is then truncated and
/// uint16 rounded to even.
class WarpStage final : public Stage {
 public:
  explicit WarpStage(const WarpRequest& request)
      : Stage(request.input, Cut{{0, 0, request.height, request.width}}.shape(request.input)),
        request_(request) {}

  [[nodiscard]] Needs needs() const override {
    return {.access = Access::kRandom, .strip_rows = 64};
  }
  void reference(const ImageView& in, const MutableImageView& out) const override;
  void run(RowSource& in, int64_t top, const MutableImageView& out,
           Workspace& workspace) const override;
  void encode(Jobs& jobs, const DeviceViews& views) const override;

  [[nodiscard]] const WarpRequest& request() const { return request_; }
  [[nodiscard]] const SourceMap& map() const { return map_; }
  /// The reference for one pixel. Kernels leave it those whose loads would pass the input's end.
  [[nodiscard]] Pixel pixel_at(const ImageView& in, int64_t y, int64_t x) const;

 private:
  Cut plan(const Cut& wanted) override {
    map_ = SourceMap(request_, wanted.rect);
    return Cut::of(input());
  }

  WarpRequest request_;
  SourceMap map_;
};

/// The CPU kernels, for either kind of request. `in` is the whole input.
void warp_in_fixed_point(const WarpStage& stage, const ImageView& in, int64_t top,
                         const MutableImageView& out);
void warp_in_floats(const WarpStage& stage, const ImageView& in, int64_t top,
                    const MutableImageView& out);

}  // namespace pixlane::detail
