// Masks, boxes and keypoints to and from Python. pixlane/_targets.py has checked their shapes.
#pragma once

#include <span>
#include <vector>

#include "arrays.h"
#include "pixlane/targets.h"

namespace pixlane::python {

/// Make and destroy it with the GIL held.
class BorrowedTargets {
 public:
  /// Each item has a sample's name, and then the members of `Targets` in order. Boxes and keypoints
  /// are float32 arrays of four and three columns, and labels are only counted.
  explicit BorrowedTargets(const nb::list& samples);

  [[nodiscard]] std::span<const Targets> get() const { return targets_; }

 private:
  std::vector<Borrowed> masks_;
  std::vector<Targets> targets_;
};

template <class T>
nb::bytearray to_bytearray(const std::vector<T>& items) {
  return nb::bytearray(static_cast<const void*>(items.data()), items.size() * sizeof(T));
}

/// Returns the bytes of the boxes, of the keypoints and of `kept`.
nb::tuple to_tuple(const MovedTargets& moved);

}  // namespace pixlane::python
