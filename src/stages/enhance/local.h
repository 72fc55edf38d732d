// Enhancement of one channel by the mean and deviation of each pixel's window (Xiao et al., 2022).
#pragma once

#include <array>

#include "stages/enhance/enhance_job.h"
#include "stages/enhance/window_sums.h"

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

class LocalStage final : public WindowSumsStage {
 public:
  LocalStage(const Shape& shape, int64_t side, const LocalRule& rule, Border border)
      : WindowSumsStage(shape, side, border), rule_(rule) {}

  void reference(const ImageView& in, const MutableImageView& out) const override;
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

  [[nodiscard]] std::array<int64_t, 4> bounds_of(const Moments& moments) const;
  /// The bounds, the tiles' moments and the columns' sums.
  [[nodiscard]] std::array<Shape, 3> device_parts() const;

  LocalRule rule_;
};

/// The CPU kernels. The first adds a packed view to `moments`.
void add_moments(const ImageView& in, Moments& moments);
/// `in` is one row.
void enhance_row(const LocalChoice& choice, const LocalLines& lines, const ImageView& in,
                 std::byte* out);

}  // namespace pixlane::detail
