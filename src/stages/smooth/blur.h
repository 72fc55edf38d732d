// Pillow's Gaussian blur of bytes.
#pragma once

#include <optional>
#include <span>

#include "stages/smooth/smooth_job.h"
#include "stages/window.h"

namespace pixlane::detail {

/// Up to here, the sum of a box's bytes fits 16 bits.
inline constexpr double kLargestPillowSigma = 128;

/// Returns the box of which three passes have this deviation (Gwosdek et al. 2011).
ExtendedBox box_for(double sigma);

/// A box with n inner pixels of sum I, and edges of sum E, has the weighted sum
/// E * 2^23 + weight / 2 * (2 * I - n * E), if its weight is even. That takes half the products.
struct CpuBox {
  explicit CpuBox(const ExtendedBox& exact);

  ExtendedBox box;
  /// Set if that formula, with this for half of the weight, gives every result exactly.
  std::optional<int32_t> half_weight;
};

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
  CpuBox down_;
  CpuBox along_;
};

// The CPU kernels. Between passes, values have 16 bits. Lines of those may be read and written up
// to `kLineSlack` values past their end.
inline constexpr int64_t kLineSlack = 32;

void widen_line(const std::byte* in, int64_t count, uint16_t* out);
void narrow_line(const uint16_t* in, int64_t count, std::byte* out);
void sum_lines(std::span<const uint16_t* const> lines, int64_t count, uint16_t* out);
void slide_sum(const uint16_t* entering, const uint16_t* leaving, int64_t count, uint16_t* sum);
/// The first and the last of `taps` are the box's edges. The others add up to its inner pixels.
void box_pass(const CpuBox& box, std::span<const uint16_t* const> taps, int64_t count,
              uint16_t* out);

}  // namespace pixlane::detail
