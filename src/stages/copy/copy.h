// Moving pixels without arithmetic: flips, transposes, and any change of strides or byte order.
#pragma once

#include <array>
#include <cstdint>
#include <limits>
#include <span>

#include "core/numbers.h"
#include "stages/stage.h"

namespace pixlane::detail {

/// Copies between views of the same values, with any strides and byte order. They must not overlap.
void copy_pixels(const ImageView& in, const MutableImageView& out);
void copy_pixels_reference(const ImageView& in, const MutableImageView& out);

/// The two sides of a transpose that does the same as copying `in` to `out`. A mirrored source
/// becomes an upside-down result.
template <class View>
std::pair<ImageView, View> as_transpose(const ImageView& in, const View& out) {
  Cut cut{.rect = Rect::of(out.shape), .flip_y = in.strides.row_bytes < 0};
  const View result = cut_view(out, cut);
  cut.transpose = true;
  return {cut_view(in, cut), result};
}

/// Says where each byte of an output pixel comes from, as an offset from the input pixel.
struct ByteMap {
  static constexpr int64_t kAllOnes = std::numeric_limits<int64_t>::max();  ///< Write 255.
  std::array<int64_t, 16> offsets{};
};

/// Fills the packed view `out`. It may read any byte between the first and last one that a row of
/// `in` needs.
void map_bytes(const ByteMap& map, const ImageView& in, const MutableImageView& out);

/// Packs the runs of `bytes` bytes that start at `offsets` in `row`.
void gather_bytes(std::span<const std::byte> row, std::span<const int64_t> offsets, int64_t bytes,
                  std::byte* out);

/// Turns a cut into real pixels. It is the only stage that takes views of every kind.
class CopyStage final : public Stage {
 public:
  CopyStage(const Shape& input, const Cut& cut) : Stage(input, cut.shape(input)), cut_(cut) {}

  [[nodiscard]] Cut absorbable(const Cut& wanted) const override { return wanted; }
  [[nodiscard]] Needs needs() const override {
    // A transpose should use the whole of each cache line that it reads.
    return {.access = cut_.flip_y || cut_.transpose ? Access::kRandom : Access::kInOrder,
            .strip_rows = cut_.transpose ? kCacheLine : Needs().strip_rows,
            .is_store = cut_.is_crop()};
  }
  [[nodiscard]] bool accepts(const ImageView& /*in*/, const ImageView& /*out*/) const override {
    return true;
  }
  void reference(const ImageView& in, const MutableImageView& out) const override;
  void run(RowSource& in, int64_t top, const MutableImageView& out,
           Workspace& workspace) const override;
  void encode(Jobs& jobs, const DeviceViews& views) const override;

 private:
  Cut plan(const Cut& wanted) override;

  Cut cut_;
};

}  // namespace pixlane::detail
