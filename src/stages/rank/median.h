// The median of a window, for each channel. Small windows go through sorting networks, large ones
// through histograms, and the largest through sets of ranks.
#pragma once

#include <memory>

#include "stages/window.h"

namespace pixlane::detail {

/// With it, a column's count fits 8 bits and a window's 16.
inline constexpr int64_t kLongestHistogramSide = 255;
/// With it, the length of a device's list times its group's size fits an int.
inline constexpr int64_t kLongestMedianSide = 1023;

/// One of the CPU's ways, made for one stage.
class MedianMethod {
 public:
  virtual ~MedianMethod() = default;
  [[nodiscard]] virtual int64_t scratch_bytes() const = 0;
  /// It makes this many rows at once.
  [[nodiscard]] virtual int64_t tile_rows() const = 0;
  /// `rows` are those of the output's rows from `top` on.
  virtual void run(const WindowStage::Rows& rows, int64_t top, const MutableImageView& out,
                   std::byte* scratch) const = 0;
};

/// Null if histograms are quicker.
std::unique_ptr<MedianMethod> median_by_network(const WindowStage& stage);
std::unique_ptr<MedianMethod> median_by_histograms(const WindowStage& stage);
std::unique_ptr<MedianMethod> median_by_ranks(const WindowStage& stage);

class MedianStage final : public WindowStage {
 public:
  /// Both sides are odd.
  MedianStage(const Shape& shape, const Size& size)
      : WindowStage(shape, size, Border::kReplicate) {}

  void reference(const ImageView& in, const MutableImageView& out) const override;

  void prepare_for_cpu() override;
  [[nodiscard]] Needs needs() const override;
  void run(RowSource& in, int64_t top, const MutableImageView& out,
           Workspace& workspace) const override;

  [[nodiscard]] int64_t device_scratch_bytes() const override;
  void encode(Jobs& jobs, const DeviceViews& views) const override;

 private:
  std::unique_ptr<MedianMethod> method_;
};

}  // namespace pixlane::detail
