#include "stages/copy/pad.h"

#include <algorithm>
#include <cstring>
#include <span>
#include <utility>

#include "stages/copy/copy.h"
#include "stages/copy/copy_cpu.h"
#include "stages/window.h"

namespace pixlane::detail {

PadStage::PadStage(const Shape& input, const Rect& canvas, Border border,
                   std::vector<std::byte> fill)
    : Stage(input, Cut{canvas}.shape(input)),
      rows_{canvas.top, input.height},
      columns_{canvas.left, input.width},
      border_(border),
      fill_(std::move(fill)) {}

int64_t PadStage::narrow_axis(Axis& axis, int64_t first, int64_t count) const {
  axis.start += first;
  const int64_t end = axis.start + count;
  if (mirrors() && (axis.start < 0 || end > axis.full_length)) return axis.full_length;
  axis.first_kept = std::clamp<int64_t>(axis.start, 0, axis.full_length - 1);
  return std::clamp(end, axis.first_kept + 1, axis.full_length) - axis.first_kept;
}

int64_t PadStage::source_of(const Axis& axis, int64_t i) const {
  int64_t index = axis.start + i;
  if (index < 0 || index >= axis.full_length) {
    index = border_index(index, axis.full_length, border_);
  }
  return index < 0 ? -1 : index - axis.first_kept;
}

Cut PadStage::plan(const Cut& wanted) {
  const int64_t width = wanted.rect.width;
  const int64_t height_needed = narrow_axis(rows_, wanted.rect.top, wanted.rect.height);
  const int64_t width_needed = narrow_axis(columns_, wanted.rect.left, width);
  left_ = std::clamp<int64_t>(-columns_.start, 0, width);
  right_ = std::clamp(columns_.full_length - columns_.start, left_, width);
  return {{rows_.first_kept, columns_.first_kept, height_needed, width_needed}};
}

void PadStage::prepare_for_cpu() {
  const int64_t width = output().width;
  const int64_t pixel_bytes = input().pixel_bytes();
  if (border_ == Border::kConstant) {
    fill_row_.resize(static_cast<size_t>(width * pixel_bytes));
    std::copy_n(fill_.begin(), pixel_bytes, fill_row_.begin());
    for (int64_t done = pixel_bytes; done < width * pixel_bytes; done *= 2) {
      std::copy_n(fill_row_.begin(), std::min(done, width * pixel_bytes - done),
                  fill_row_.begin() + done);
    }
  } else {
    border_offsets_.reserve(static_cast<size_t>(width - (right_ - left_)));
    for (const auto& [begin, end] : {std::pair{int64_t{0}, left_}, std::pair{right_, width}}) {
      for (int64_t x = begin; x < end; ++x) {
        border_offsets_.push_back(source_of(columns_, x) * pixel_bytes);
      }
    }
  }
}

void PadStage::reference(const ImageView& in, const MutableImageView& out) const {
  const int64_t size = size_of(out.shape.dtype);
  for (int64_t y = 0; y < out.shape.height; ++y) {
    for (int64_t x = 0; x < out.shape.width; ++x) {
      const int64_t row = source_of(rows_, y);
      const int64_t column = source_of(columns_, x);
      for (int c = 0; c < out.shape.channels; ++c) {
        const std::byte* value =
            row < 0 || column < 0 ? fill_.data() + c * size : in.at(row, column, c);
        std::memcpy(out.at(y, x, c), value, static_cast<size_t>(size));
      }
    }
  }
}

void PadStage::pad_row(std::span<const std::byte> in, std::byte* out) const {
  const int64_t pixel_bytes = output().pixel_bytes();
  const auto side = [&](int64_t x, int64_t count, int64_t first_offset) {
    if (border_ == Border::kConstant) {
      std::copy_n(fill_row_.data(), count * pixel_bytes, out + x * pixel_bytes);
    } else {
      gather_bytes(in, {border_offsets_.data() + first_offset, static_cast<size_t>(count)},
                   pixel_bytes, out + x * pixel_bytes);
    }
  };
  side(0, left_, 0);
  if (right_ > left_) {
    copy_row(in.data() + source_of(columns_, left_) * pixel_bytes, out + left_ * pixel_bytes,
             (right_ - left_) * pixel_bytes);
  }
  side(right_, output().width - right_, left_);
}

std::pair<int64_t, int64_t> PadStage::mirrored_rows() const {
  const auto shown = [&](int64_t border) {
    return mirrors() && border > 0 ? std::min(border + 1, input().height) : 0;
  };
  return {shown(-rows_.start), shown(rows_.start + output().height - rows_.full_length)};
}

int64_t PadStage::rows_asked(int64_t count) const {
  const auto [above, below] = mirrored_rows();
  return count + above + below;
}

void PadStage::run(RowSource& in, int64_t top, const MutableImageView& out,
                   Workspace& /*workspace*/) const {
  int64_t first = input().height;
  int64_t last = -1;
  for (int64_t y = 0; y < out.shape.height; ++y) {
    const int64_t row = source_of(rows_, top + y);
    if (row < 0) continue;
    first = std::min(first, row);
    last = std::max(last, row);
  }
  // What a mirror shows is asked for whole, so that no later strip goes back.
  const auto [above, below] = mirrored_rows();
  if (above > 0 && rows_.start + top < 0) {
    first = 0;
    last = std::max(last, above - 1);
  }
  if (below > 0 && last >= input().height - below) {
    first = std::min(first, input().height - below);
    last = input().height - 1;
  }
  const ImageView rows = last < 0 ? ImageView() : in.rows(first, last - first + 1);
  for (int64_t y = 0; y < out.shape.height; ++y) {
    if (const int64_t row = source_of(rows_, top + y); row >= 0) {
      pad_row(packed_row(rows, row - first), out.at(y));
    } else {
      std::ranges::copy(fill_row_, out.at(y));
    }
  }
}

}  // namespace pixlane::detail
