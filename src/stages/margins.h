// Giving a line of sums its border. Sums down the columns commute with every border rule, so they
// are made for the input's own columns, and the rest are copied from those.
#pragma once

#include <vector>

#include "stages/window.h"

namespace pixlane::detail {

/// A line has a value for each channel of each extended column. All figures here count values.
class Margins {
 public:
  Margins() = default;
  /// `stage` has been narrowed.
  explicit Margins(const WindowStage& stage);

  /// The run of an input row that the windows reach, and its place in a line.
  [[nodiscard]] int64_t first() const { return first_; }
  [[nodiscard]] int64_t count() const { return count_; }
  [[nodiscard]] int64_t place() const { return place_; }
  [[nodiscard]] int64_t line_values() const { return line_values_; }

  /// Completes a line that has that run. `zero` is what stands for a sum of zeros.
  template <class T>
  void fill(T* line, T zero = {}) const {
    for (const auto [to, from] : copies_) line[to] = from < 0 ? zero : line[from];
  }

 private:
  struct Copy {
    int64_t to;
    int64_t from;
  };

  int64_t first_ = 0;
  int64_t count_ = 0;
  int64_t place_ = 0;
  int64_t line_values_ = 0;
  std::vector<Copy> copies_;
};

}  // namespace pixlane::detail
