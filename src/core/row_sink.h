// Where an image goes that is never whole in memory.
#pragma once

#include <cstdint>

#include "core/views.h"

namespace pixlane::detail {

class RowSink {
 public:
  /// Every band but the last has a multiple of this many rows.
  [[nodiscard]] virtual int64_t strip_rows() const = 0;
  /// The memory that one call of `write` takes.
  [[nodiscard]] virtual int64_t working_bytes(int64_t rows) const = 0;
  /// Takes the packed rows from `top` on, and may change them. Threads may call this together, if
  /// they took their bands in order: a call may wait for those above it.
  virtual void write(int64_t top, const MutableImageView& band) = 0;

 protected:
  ~RowSink() = default;
};

}  // namespace pixlane::detail
