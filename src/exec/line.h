// One thread's use of a run of stages, each of which pulls its rows from the one before.
#pragma once

#include <deque>
#include <map>
#include <span>

#include "exec/plan.h"
#include "exec/row_window.h"

namespace pixlane::detail {

using Stages = std::span<const std::unique_ptr<Stage>>;

/// The surveys of one run.
using Surveys = std::map<const Stage*, std::unique_ptr<Survey>>;

/// One thread's use of a stage.
class Runner {
 public:
  /// If the stage surveys, `surveys` has its finished survey. Only a serial stage uses `threads`.
  Runner(const Stage& stage, RowSource& in, const Surveys& surveys, int threads = 1);
  void run(int64_t top, const MutableImageView& out);

 private:
  const Stage& stage_;
  RowSource& in_;
  Buffer scratch_;
  Workspace workspace_;
  bool is_serial_;
  int64_t next_row_ = 0;
};

/// One thread's use of consecutive stages.
class Line {
 public:
  /// `most_rows` may say, for each stage, how many of its rows will be asked for at once.
  Line(Stages stages, RowSource& source, const Surveys& surveys, int threads = 1,
       std::span<const int64_t> most_rows = {});

  /// The last stage's rows, or the source's if there is none.
  [[nodiscard]] RowSource& rows() const { return *end_; }

 private:
  class StageRows final : public RowWindow {
   public:
    StageRows(const Stage& stage, RowSource& in, const Surveys& surveys, int threads)
        : RowWindow(stage.output(), 0, stage.output().width),
          runner_(stage, in, surveys, threads) {}

   private:
    void produce(int64_t top, const MutableImageView& out) override { runner_.run(top, out); }
    Runner runner_;
  };

  std::vector<StageRows> links_;
  RowSource* end_;
};

/// The rows of some stages on an image in memory, which several threads make together.
class SharedRows final : public RowWindow {
 public:
  SharedRows(Stages stages, const ImageView& in, const Surveys& surveys, int threads);

 private:
  struct Share {
    Share(Stages stages, const ImageView& in, const Surveys& surveys)
        : source(in),
          line(stages.first(stages.size() - 1), source, surveys),
          last(*stages.back(), line.rows(), surveys) {}

    MemoryRows source;
    Line line;
    Runner last;
  };

  void produce(int64_t top, const MutableImageView& out) override;

  std::deque<Share> shares_;
  int64_t strip_rows_;
};

/// The index of the first serial stage, or the number of stages.
size_t first_serial(Stages stages);

/// How many rows the last of `stages` should make at once.
int64_t strip_rows_of(Stages stages);

/// Fills `out` with the stage's rows from `top` on, `step` at a time.
void run_in_strips(Runner& last, int64_t top, const MutableImageView& out, int64_t step);

}  // namespace pixlane::detail
