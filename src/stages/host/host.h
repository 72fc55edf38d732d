// Stages that follow from what a file says about itself, and that only the host can run.
#pragma once

#include "stages/point/point.h"

namespace pixlane::detail {

/// A chain that has one of these must be kept on the host, with `Chain::keep_on_host`.
class HostStage : public PointStage {
 public:
  using PointStage::PointStage;

  void reference(const ImageView& in, const MutableImageView& out) const final;
  void encode(Jobs& jobs, const DeviceViews& views) const final;

 private:
  void map(const ImageView& in, const MutableImageView& out) const final;
  virtual void map_row(const std::byte* in, int64_t width, std::byte* out) const = 0;
};

}  // namespace pixlane::detail
