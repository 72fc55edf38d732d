// Enhancement of one channel by the mean and deviation of each pixel's window (Xiao et al., 2022).
#pragma once

#include <array>

#include "stages/enhance/enhance_job.h"
#include "stages/margins.h"
#include "stages/window.h"

namespace pixlane::detail {

/// With it, a column's sums fit 64 bits together, and each of a window's sums 32.
inline constexpr int64_t kLongestLocalSide = 255;

/// The multiples and the gain are in billionths.
struct LocalRule {
  std::array<uint64_t, 4> multiples;  ///< In the order of `local_bound`.
  uint64_t gain;
  uint32_t white;  ///< What products are clamped to.
};

/// What the CPU kernel needs to choose pixels and brighten them.
struct LocalChoice {
  std::array<int64_t, 4> bounds{};
  int64_t side = 0;
  std::vector<uint16_t> gained;
};

/// Lines of uint32 sums, `pitch` apart: of the values, and of their squares' low and high 16 bits.
/// Bytes need no third. Each has room for one more before it, and 32 after.
struct LocalLines {
  uint32_t* columns;  ///< Down the input's columns, without the window's last row.
  uint32_t* line;     ///< The same with that row, and with margins.
  int64_t pitch;
};

class LocalStage final : public WindowStage {
 public:
  LocalStage(const Shape& shape, int64_t side, const LocalRule& rule, Border border)
      : WindowStage(shape, side, border), rule_(rule) {}

  void reference(const ImageView& in, const MutableImageView& out) const override;
  void prepare_for_cpu() override;
  [[nodiscard]] Needs needs() const override {
    return {.access = Access::kSurvey,
            .scratch_bytes = scratch_bytes(),
            .strip_rows = halo_strip_rows()};
  }
  [[nodiscard]] std::unique_ptr<Survey> start_survey() const override;
  void run(RowSource& in, int64_t top, const MutableImageView& out,
           Workspace& workspace) const override;
  [[nodiscard]] int64_t device_scratch_bytes() const override;
  void encode(Jobs& jobs, const DeviceViews& views) const override;

 private:
  class Choice;

  [[nodiscard]] int64_t scratch_bytes() const { return 2 * kinds() * pitch() * 4; }
  [[nodiscard]] int64_t kinds() const { return 1 + size_of(input().dtype); }
  [[nodiscard]] int64_t pitch() const;
  [[nodiscard]] std::array<int64_t, 4> bounds_of(const Moments& moments) const;
  /// The bounds, the tiles' moments and the columns' sums.
  [[nodiscard]] std::array<Shape, 3> device_parts() const;

  LocalRule rule_;
  Margins margins_;
  std::vector<std::byte> zeros_;
};

/// The CPU kernels. The first adds a packed view to `moments`.
void add_moments(const ImageView& in, Moments& moments);
/// Adds `entering` to `count` columns, and unless `leaving` is null stores them at `place` in the
/// line and then subtracts that row.
void move_local_sums(DType dtype, const std::byte* entering, const std::byte* leaving,
                     int64_t count, int64_t place, const LocalLines& lines);
/// `in` is one row.
void enhance_row(const LocalChoice& choice, const LocalLines& lines, const ImageView& in,
                 std::byte* out);

}  // namespace pixlane::detail
