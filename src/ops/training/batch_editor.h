// What the steps on a batch lower onto. They draw, and this does the work.
#pragma once

#include "core/views.h"
#include "pixlane/ops/batch.h"

namespace pixlane::detail {

/// To mix is to blend each result, and its label, with the one before it. The first takes the last.
class BatchEditor {
 public:
  virtual void pad(const PadBatch& op) = 0;
  /// Throws unless the results have one shape.
  [[nodiscard]] virtual Size common_size() const = 0;
  /// `share` is how much of itself each result keeps.
  virtual void mix_up(double share) = 0;
  /// The rectangle may be empty.
  virtual void cut_mix(const Rect& rect) = 0;

 protected:
  ~BatchEditor() = default;
};

}  // namespace pixlane::detail
