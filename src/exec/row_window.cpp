#include "exec/row_window.h"

#include <algorithm>
#include <cstring>

#include "core/interrupt.h"
#include "core/numbers.h"

namespace pixlane::detail {

RowWindow::RowWindow(const Shape& shape, int64_t left, int64_t width)
    : held_(nullptr, {0, shape.width, shape.channels, shape.dtype}), left_(left), width_(width) {}

ImageView RowWindow::rows(int64_t top, int64_t count) {
  const int64_t end = top_ + held_.shape.height;
  if (top < top_ || top + count > end) {
    InterruptScope::poll();
    const int64_t pitch = held_.strides.row_bytes;
    const int64_t kept = top >= top_ ? std::max<int64_t>(end - top, 0) : 0;
    Buffer outgrown;
    if (count * pitch > buffer_.capacity()) {
      outgrown = std::exchange(buffer_, Buffer(count * pitch));
    }
    if (kept > 0) std::memmove(buffer_.data(), held_.at(top - top_), kept * pitch);
    held_.data = buffer_.data();
    held_.shape.height = count;
    top_ = top;
    produce(top + kept, rows_of(held_, kept, count - kept));
  }
  return cut_view(held_, {{top - top_, left_, count, width_}});
}

}  // namespace pixlane::detail
