// Running one file within a budget of memory, through the pass executor.
#pragma once

#include "exec/passes.h"
#include "pipeline/sample_driver.h"

namespace pixlane::detail {

class StreamedSample {
 public:
  /// Plans the work, and throws `OverBudget` if it does not fit. The arguments must outlive the
  /// object.
  StreamedSample(std::span<const Step> steps, const Task& task, const Budget& budget,
                 Destination destination);

  void run();

 private:
  /// Something that is held whole, and why.
  struct Held {
    std::string reason;
    int64_t bytes = 0;
    int64_t pixels = 0;
    bool is_orientation = false;
  };

  void plan();
  /// Throws unless the work fits when each decoder holds `decoding`.
  void check_with(const Holding& decoding);
  [[noreturn]] void refuse(int64_t work, const Held& cause, bool is_lower_bound = false) const;

  /// The memory that is held from the first pass to the last.
  [[nodiscard]] int64_t kept_bytes() const;
  [[nodiscard]] Held held_for_decoding() const;
  [[nodiscard]] Held held_for_step() const;

  const Budget& budget_;
  PreparedSample sample_;
  Placement placement_;
  RowSink* sink_ = nullptr;
  Holding preferred_;  // What the decoder would like to hold.
  Holding decoding_;
  bool holds_least_ = false;
  bool is_irregular_ = false;
  Plan plan_;
  std::unique_ptr<Passes> passes_;
};

}  // namespace pixlane::detail
