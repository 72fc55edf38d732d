// Pillow's Gaussian blur of bytes.
#pragma once

#include <span>

#include "stages/smooth/smooth_job.h"
#include "stages/window.h"

namespace pixlane::detail {

/// Up to here, the sum of a box's bytes fits 16 bits.
inline constexpr double kLargestPillowSigma = 128;

/// Returns the box of which three passes have this deviation (Gwosdek et al. 2011).
ExtendedBox box_for(double sigma);

/// Three passes of an extended box along the rows, and then three down the columns. Each rounds to
/// bytes, and repeats the edge of its own input.
///
/// A narrowed input is blurred as if it were the whole image. What that gets wrong at a cut edge
/// spreads no further than the halo.
class PillowBlurStage final : public WindowStage {
 public:
  static constexpr int kPasses = 3;

  PillowBlurStage(const Shape& shape, const ExtendedBox& vertical, const ExtendedBox& horizontal);

  [[nodiscard]] Needs needs() const override;
  void reference(const ImageView& in, const MutableImageView& out) const override;
  void run(RowSource& in, int64_t top, const MutableImageView& out,
           Workspace& workspace) const override;
  [[nodiscard]] int64_t device_scratch_bytes() const override;
  void encode(Jobs& jobs, const DeviceViews& views) const override;

 private:
  class Rings;

  /// Where the output is in the input.
  [[nodiscard]] Rect made() const;

  ExtendedBox vertical_;
  ExtendedBox horizontal_;
};

// The CPU kernels. Between passes, values have 16 bits. Lines of those may be read and written up
// to `kLineSlack` values past their end.
inline constexpr int64_t kLineSlack = 32;

void widen_line(const std::byte* in, int64_t count, uint16_t* out);
void narrow_line(const uint16_t* in, int64_t count, std::byte* out);
/// `taps` has a line for each pixel of the box, with its two edges first and last.
void box_pass(const ExtendedBox& box, std::span<const uint16_t* const> taps, int64_t count,
              uint16_t* out);

}  // namespace pixlane::detail
