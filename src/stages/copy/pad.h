// Placing an image on a larger canvas, with a rule for what lies outside it.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "pixlane/parameters.h"
#include "stages/stage.h"

namespace pixlane::detail {

class PadStage final : public Stage {
 public:
  /// `canvas` is the output, in the input's coordinates. `fill` has the bytes of one pixel, which
  /// may have any number of channels.
  PadStage(const Shape& input, const Rect& canvas, Border border, std::vector<std::byte> fill);

  void reference(const ImageView& in, const MutableImageView& out) const override;
  void prepare_for_cpu() override;
  [[nodiscard]] Needs needs() const override {
    return {.held_bytes = 8 * std::ssize(border_offsets_)};
  }
  [[nodiscard]] int64_t rows_asked(int64_t count) const override;
  void run(RowSource& in, int64_t top, const MutableImageView& out,
           Workspace& workspace) const override;
  [[nodiscard]] int64_t device_scratch_bytes() const override;
  void encode(Jobs& jobs, const DeviceViews& views) const override;

 private:
  /// One direction. Output position i shows position `start + i` of the extended input.
  struct Axis {
    int64_t start;
    int64_t full_length;     // Of the input before narrowing, where the border rule applies.
    int64_t first_kept = 0;  // The first input position that is left after narrowing.
  };

  Cut plan(const Cut& wanted) override;
  [[nodiscard]] bool mirrors() const {
    return border_ != Border::kConstant && border_ != Border::kReplicate;
  }
  /// How many of the input's first rows, and of its last, the mirrored borders may show.
  [[nodiscard]] std::pair<int64_t, int64_t> mirrored_rows() const;
  /// Narrows `axis` to `count` outputs from `first`. Returns how many inputs they need.
  int64_t narrow_axis(Axis& axis, int64_t first, int64_t count) const;
  /// The narrowed input's position for output `i`, or -1 for the fill.
  [[nodiscard]] int64_t source_of(const Axis& axis, int64_t i) const;
  void pad_row(std::span<const std::byte> in, std::byte* out) const;

  Axis rows_;
  Axis columns_;
  Border border_;
  std::vector<std::byte> fill_;

  // Output columns [left_, right_) are a straight copy. The rest come from one of the tables.
  int64_t left_ = 0;
  int64_t right_ = 0;
  std::vector<std::byte> fill_row_;
  std::vector<int64_t> border_offsets_;
};

}  // namespace pixlane::detail
