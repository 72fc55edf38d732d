// The mean of a window of integers, from running sums.
#pragma once

#include "stages/convolve/weights.h"
#include "stages/margins.h"
#include "stages/window.h"

namespace pixlane::detail {

/// How a window's sum becomes its mean. The first two are OpenCV's ways.
struct BoxMean {
  enum class Form : uint8_t {
    kSmall,   ///< Up to 256 bytes: (sum + start) / area, saturated. Sums fit uint16.
    kScaled,  ///< sum * scale in float32, rounded to even. Sums fit int32.
    kLarge,   ///< (sum + start) / area.
  };

  BoxMean(int64_t pixels, DType dtype);
  [[nodiscard]] int64_t of(int64_t sum) const;

  int64_t area;
  Form form = Form::kLarge;
  int64_t start;
  float scale;
};

/// For uint8 and uint16, and windows of more than one pixel.
class BoxStage final : public WindowStage {
 public:
  BoxStage(const Shape& shape, const Size& size, Border border)
      : WindowStage(shape, size, border), mean_(size.height * size.width, shape.dtype) {}

  void reference(const ImageView& in, const MutableImageView& out) const override;
  void prepare_for_cpu() override;
  [[nodiscard]] Needs needs() const override {
    return {.scratch_bytes = 3 * line_bytes(), .strip_rows = halo_strip_rows()};
  }
  void run(RowSource& in, int64_t top, const MutableImageView& out,
           Workspace& workspace) const override;
  [[nodiscard]] int64_t device_scratch_bytes() const override;
  void encode(Jobs& jobs, const DeviceViews& views) const override;

 private:
  [[nodiscard]] int64_t line_bytes() const;
  /// The sums, as devices make them.
  [[nodiscard]] Convolution convolution() const;

  BoxMean mean_;
  Margins margins_;
  std::vector<std::byte> zeros_;
};

/// One thread's lines of sums: uint16 for `kSmall`, and otherwise uint32. Each has 64 bytes of room
/// before it and `kBoxSlack` values after.
struct BoxLines {
  std::byte* columns;  ///< Down the input's columns, without the window's last row.
  std::byte* line;     ///< The same with that row, and with margins.
  std::byte* spare;
};
inline constexpr int64_t kBoxSlack = 64;

/// The CPU kernels. `move_box` adds `entering` to `count` columns, and unless `leaving` is null
/// stores them at `place` in the line and then subtracts that row.
void move_box(const BoxMean& mean, DType dtype, const std::byte* entering, const std::byte* leaving,
              int64_t count, int64_t place, const BoxLines& lines);
/// Makes one row of `shape` from the line.
void box_means(const BoxMean& mean, const Shape& shape, int64_t window_width, const BoxLines& lines,
               std::byte* out);

}  // namespace pixlane::detail
