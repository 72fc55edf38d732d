// One result for each sample of a batch, written straight into its place in a stack if they turn
// out to have one shape.
#pragma once

#include <mutex>
#include <vector>

#include "pipeline/stack.h"
#include "pixlane/pipeline.h"

namespace pixlane::detail {

class ResultSet {
 public:
  /// With `out`, every result goes there, whatever its shape.
  ResultSet(size_t count, Device* device, const std::optional<BatchView>& out = {});

  /// Any thread may call this. The first shape to be known is taken to be everyone's, if
  /// `tries_stack` agrees. A shape with no channels gets no memory.
  Image& place(size_t i, const Shape& shape, FunctionRef<bool()> tries_stack,
               FunctionRef<bool()> make_room);
  void clear(size_t i) { results_[i] = {}; }

  /// Gives up the results at these positions. Cleared ones are empty.
  std::vector<Image> take(std::span<const size_t> positions);
  /// Returns nothing if the results differ in shape, or if all are empty.
  [[nodiscard]] std::optional<Shape> common_shape(std::span<const Image> taken) const;
  /// Makes the results follow one another, with zeros for the empty ones.
  void close_up(std::vector<Image>& taken, const Shape& shape, int threads);

 private:
  Device* device_;
  std::optional<Shape> out_shape_;
  std::vector<Image> results_;
  std::mutex mutex_;
  Stack stack_;
  bool stack_tried_ = false;
  Slabs slabs_;
};

}  // namespace pixlane::detail
