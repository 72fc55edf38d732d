// What the stages that read a window around each pixel share: the halo and the border.
#pragma once

#include <algorithm>
#include <utility>

#include "pixlane/parameters.h"
#include "stages/stage.h"
#include "stages/window_job.h"

namespace pixlane::detail {

/// The index in 0..length-1 that `index` stands for, or -1 outside a constant border.
int64_t border_index(int64_t index, int64_t length, Border border);

/// Rows and columns here are *extended* ones: they include the border, and are numbered so that the
/// window of output (y, x) starts at (y, x). A constant border is 0.
class WindowStage : public Stage {
 public:
  /// The pixel is at (height / 2, width / 2) of its window.
  WindowStage(const Shape& input, const Shape& output, const Size& size, Border border);
  WindowStage(const Shape& shape, const Size& size, Border border)
      : WindowStage(shape, shape, size, border) {}

  [[nodiscard]] const Window& window() const { return window_; }
  [[nodiscard]] int64_t rows_asked(int64_t count) const override { return count + window_.height; }
  /// The fewest rows that a strip should have, since a source moves its halo once for each strip.
  [[nodiscard]] int64_t halo_strip_rows() const {
    return std::max<int64_t>(Needs().strip_rows, window_.height / 2);
  }

  /// Where an extended row or column is in the input, or a negative number for zeros.
  [[nodiscard]] int64_t source_row(int64_t y) const { return position_in(window_.rows, y); }
  [[nodiscard]] int64_t source_column(int64_t x) const { return position_in(window_.columns, x); }

  /// One extended value, for the references.
  template <class T>
  [[nodiscard]] T extended(const ImageView& in, int64_t y, int64_t x, int channel) const {
    const int64_t row = source_row(y);
    const int64_t column = source_column(x);
    return row < 0 || column < 0 ? T{} : value_at<T>(in, row, column, channel);
  }

  /// Some rows of the input. They are valid until its source is asked for others.
  class Rows {
   public:
    /// The input's row for extended row `y`, or null for zeros.
    const std::byte* operator[](int64_t y) const {
      const int64_t row = stage_->source_row(y);
      return row < 0 ? nullptr : view_.at(row - first_);
    }

   private:
    friend class WindowStage;
    const WindowStage* stage_ = nullptr;
    ImageView view_;
    int64_t first_ = 0;
  };

  /// What the windows of `count` output rows from `top` reach.
  [[nodiscard]] Rows rows_for(RowSource& in, int64_t top, int64_t count) const;

  /// Writes `count` extended columns, from `left`, of one of those rows.
  void extend(const std::byte* row, int64_t left, int64_t count, std::byte* to) const;

 private:
  /// Keeps what the wanted rectangle's windows reach or, if the stage surveys, everything.
  Cut plan(const Cut& wanted) override;

  [[nodiscard]] int64_t position_in(const Extension& axis, int64_t i) const {
    const int64_t index = axis.start + i;
    const bool is_inside = index >= 0 && std::cmp_less(index, axis.full_length);
    const auto border = static_cast<Border>(window_.border);
    return (is_inside ? index : border_index(index, axis.full_length, border)) - axis.first_kept;
  }

  Window window_;
};

}  // namespace pixlane::detail
