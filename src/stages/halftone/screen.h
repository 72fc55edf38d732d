// Halftones by comparison with a tile of thresholds.
#pragma once

#include <span>

#include "device/launches.h"
#include "stages/halftone/halftone_job.h"
#include "stages/halftone/masks.h"
#include "stages/stage.h"

namespace pixlane::detail {

/// What each place of a mask adds to a position before that is rounded down to a level.
struct Screen {
  /// For positions of `bits`.
  Screen(const Mask& mask, int bits);
  /// For bytes, which have these `positions` between each two levels, with `bits` of 16.
  Screen(const Mask& mask, std::span<const int32_t> positions);

  /// How many more than `period` values each of `rows` has.
  static constexpr int64_t kOverrun = 32;

  int side;
  int scale = 1;  ///< What takes a lifted byte to a position.
  Table lifts;
  int64_t period;               ///< A multiple of `side`, and at least `kOverrun`.
  std::vector<std::byte> rows;  ///< For the CPU: the lifts, in the input's type.
};

class ScreenStage final : public Stage {
 public:
  /// The image's top left pixel is at this place on the screen.
  ScreenStage(const Shape& input, std::shared_ptr<const Screen> screen, Quantiser quantiser,
              int64_t top, int64_t left);

  [[nodiscard]] Needs needs() const override {
    return {.access = Access::kInOrderWithDecoder,
            .held_bytes = std::ssize(screen_->rows) + 4 * std::ssize(*screen_->lifts)};
  }
  void reference(const ImageView& in, const MutableImageView& out) const override;
  void run(RowSource& in, int64_t top, const MutableImageView& out,
           Workspace& workspace) const override;
  void encode(Jobs& jobs, const DeviceViews& views) const override;

 private:
  Cut plan(const Cut& wanted) override;

  std::shared_ptr<const Screen> screen_;
  Quantiser quantiser_;
  int64_t top_;
  int64_t left_;
};

/// The shape of what a method makes of `input`.
inline Shape dots_shape(const Shape& input) {
  return {input.height, input.width, 1, DType::kUint8, Layout::kHw};
}

}  // namespace pixlane::detail
