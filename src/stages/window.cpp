#include "stages/window.h"

#include <algorithm>
#include <cstring>

namespace pixlane::detail {
namespace {

Extension whole_axis(int64_t length, int64_t side) {
  return {static_cast<int32_t>(-(side / 2)), static_cast<int32_t>(length), 0};
}

/// The positions [first, end) of the full input that `count` windows from position `i` reach. An
/// even window is taken to reach as far each way, as its reflection may.
std::pair<int64_t, int64_t> reach_of(const Extension& axis, int64_t side, int64_t i,
                                     int64_t count) {
  const int64_t start = axis.start + i;
  return {std::max<int64_t>(start, 0),
          std::min<int64_t>(start + count + side / 2 * 2, axis.full_length)};
}

}  // namespace

int64_t border_index(int64_t index, int64_t length, Border border) {
  if (index >= 0 && index < length) return index;
  if (border == Border::kConstant) return -1;
  if (border == Border::kReplicate || length == 1) return index < 0 ? 0 : length - 1;
  const bool repeats_edge = border == Border::kReflect;
  const int64_t period = repeats_edge ? 2 * length : 2 * length - 2;
  const int64_t phase = (index % period + period) % period;
  return phase < length ? phase : period - phase - (repeats_edge ? 1 : 0);
}

WindowStage::WindowStage(const Shape& input, const Shape& output, const Size& size, Border border)
    : Stage(input, output),
      window_{whole_axis(input.height, size.height), whole_axis(input.width, size.width),
              static_cast<int32_t>(size.height),     static_cast<int32_t>(size.width),
              static_cast<int32_t>(border),          input.channels} {}

Cut WindowStage::plan(const Cut& wanted) {
  const bool keeps_all = surveys();
  const auto narrow_axis = [&](Extension& axis, int64_t side, int64_t first, int64_t count) {
    axis.start += static_cast<int32_t>(first);
    if (keeps_all) return int64_t{axis.full_length};
    const auto [begin, end] = reach_of(axis, side, 0, count);
    axis.first_kept = static_cast<int32_t>(begin);
    return end - begin;
  };
  const Rect& rect = wanted.rect;
  const int64_t height = narrow_axis(window_.rows, window_.height, rect.top, rect.height);
  const int64_t width = narrow_axis(window_.columns, window_.width, rect.left, rect.width);
  return {{window_.rows.first_kept, window_.columns.first_kept, height, width}};
}

WindowStage::Rows WindowStage::rows_for(RowSource& in, int64_t top, int64_t count) const {
  const auto [begin, end] = reach_of(window_.rows, window_.height, top, count);
  Rows rows;
  rows.stage_ = this;
  rows.first_ = begin - window_.rows.first_kept;
  rows.view_ = in.rows(rows.first_, end - begin);
  return rows;
}

void WindowStage::extend(const std::byte* row, int64_t left, int64_t count, std::byte* to) const {
  const int64_t bytes = input().pixel_bytes();
  if (row == nullptr) {
    std::memset(to, 0, count * bytes);
    return;
  }
  const int64_t start = window_.columns.start + left;
  const int64_t begin = std::clamp<int64_t>(-start, 0, count);
  const int64_t end = std::clamp(window_.columns.full_length - start, begin, count);
  if (end > begin) {
    std::memcpy(to + begin * bytes, row + source_column(left + begin) * bytes,
                (end - begin) * bytes);
  }
  with_pixel_bytes(bytes, [&](auto size) {
    for (const auto& [first, last] : {std::pair{int64_t{0}, begin}, std::pair{end, count}}) {
      for (int64_t x = first; x < last; ++x) {
        const int64_t column = source_column(left + x);
        column < 0 ? std::memset(to + x * bytes, 0, size)
                   : std::memcpy(to + x * bytes, row + column * bytes, size);
      }
    }
  });
}

}  // namespace pixlane::detail
