// One sample's stages on a device: which of them share a kernel, and where their results go.
#pragma once

#include <array>
#include <vector>

#include "device/launches.h"
#include "exec/plan.h"

namespace pixlane::detail {

/// Everything in a batch's blocks starts at a multiple of this.
inline constexpr int64_t kDeviceAlignment = 256;

class DevicePlan {
 public:
  /// `plan` must outlive this. Of `out`, only the strides and the alignment matter.
  DevicePlan(const Plan& plan, const ImageView& out);

  [[nodiscard]] int64_t scratch_bytes() const { return between_[0] + between_[1] + stage_scratch_; }

  /// `in` is the plan's source rectangle, and `scratch` the start of `scratch_bytes()`.
  void encode(Jobs& jobs, ImageView in, const ImageView& out, const ImageView& scratch) const;

 private:
  struct Pass {
    const Stage* stage;
    const Stage* store;

    [[nodiscard]] Shape output() const {
      return interleaved((store != nullptr ? store : stage)->output());
    }
  };

  std::vector<Pass> passes_;
  std::array<int64_t, 2> between_{};  // Passes write their results to these two in turn.
  int64_t stage_scratch_ = 0;
};

}  // namespace pixlane::detail
