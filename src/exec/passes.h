// The executor for images that are larger than memory. It goes over the source once for each stage
// that surveys, and once more for the result. In each pass, threads take bands of rows, and each
// pulls its own through a decoder and a line of stages of its own.
#pragma once

#include <functional>

#include "core/row_sink.h"
#include "exec/line.h"

namespace pixlane::detail {

/// An image that can be read again and again.
struct RowOrigin {
  Shape shape;
  std::function<std::unique_ptr<RowStream>()> open;  ///< Threads call it together.
  int64_t stream_bytes = 0;                          ///< What each stream holds.
  bool skips = false;  ///< Whether a stream passes over rows without decoding them.
};

class Passes {
 public:
  /// The plan must start with a stage that reads in order, and it and the sink must outlive this.
  /// Without a sink, the result is held, in the shape `result`.
  Passes(const Plan& plan, RowOrigin origin, const Shape& result, RowSink* sink);

  void set_stream_bytes(int64_t bytes) { origin_.stream_bytes = bytes; }
  /// The least memory that `run` needs.
  [[nodiscard]] int64_t least_bytes() const { return least_bytes(passes_for(0)); }
  /// The stage that reads out of order, and so has its input held whole, whose input is largest.
  [[nodiscard]] const Stage* largest_holder() const;

  /// Takes no more than `bytes`, which is at least `least_bytes()`. Returns the result, if it is
  /// held.
  [[nodiscard]] Image run(int64_t bytes, int threads) const;

 private:
  enum class Goal : uint8_t { kSurvey, kHold, kSink };

  struct Pass {
    Goal goal;
    Stages stages;      ///< The last one surveys, or makes the pass's result.
    bool reads_origin;  ///< Or else the image last held.
    Shape result;
    /// How many rows are asked for at once of the source, and then of each stage but the last.
    std::vector<int64_t> most_rows{};
    int64_t shared_bytes = 0;
    int64_t thread_bytes = 0;  ///< Besides a sink's band.
  };
  class Worker;

  /// A survey's input, or the result, is held if it takes no more than `held_by_choice`.
  [[nodiscard]] std::vector<Pass> passes_for(int64_t held_by_choice) const;
  [[nodiscard]] Pass measured(Pass pass) const;
  /// What a thread takes for a band of this many rows.
  [[nodiscard]] int64_t thread_bytes(const Pass& pass, int64_t rows) const;
  [[nodiscard]] int64_t fewest_band_rows(const Pass& pass) const;
  [[nodiscard]] int64_t least_bytes(const std::vector<Pass>& passes) const;
  [[nodiscard]] Image run(const Pass& pass, const Image& held, Surveys& surveys, int64_t bytes,
                          int threads) const;

  const Plan& plan_;
  RowOrigin origin_;
  Shape result_;
  RowSink* sink_;
  int64_t table_bytes_ = 0;
};

}  // namespace pixlane::detail
