// How pixels flow: whoever needs rows pulls them, without knowing where they come from.
#pragma once

#include <cstdint>

#include "core/views.h"

namespace pixlane::detail {

/// What a stage reads from.
class RowSource {
 public:
  /// Rows [top, top + count). The view is valid until the next call.
  virtual ImageView rows(int64_t top, int64_t count) = 0;
  /// Whether the other rows lie around those of a view, where they can be prefetched.
  [[nodiscard]] virtual bool is_in_memory() const { return false; }

 protected:
  ~RowSource() = default;
};

/// An image that can be read only once, from top to bottom: a decoder.
class RowStream {
 public:
  virtual ~RowStream() = default;

  [[nodiscard]] virtual Shape shape() const = 0;
  /// Before `start`: it may use so many threads, as for `parallel_for`, instead of one.
  virtual void allow_threads(int /*threads*/) {}
  /// Says which pixels are needed. Returns the rectangle that `read` will deliver, which has the
  /// same rows and may be wider.
  virtual Rect start(const Rect& needed) = 0;
  /// Fills the packed view `out` with rows of that rectangle, from its row `top`. No call goes back
  /// over a row that an earlier one has passed.
  virtual void read(int64_t top, const MutableImageView& out) = 0;
  /// Called after the last read, to report damage that the rows read have not shown.
  virtual void finish() = 0;
};

}  // namespace pixlane::detail
