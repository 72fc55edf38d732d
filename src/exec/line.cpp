#include "exec/line.h"

#include <algorithm>

#include "core/interrupt.h"
#include "stages/survey.h"

namespace pixlane::detail {

Runner::Runner(const Stage& stage, RowSource& in) : stage_(stage), in_(in) {
  if (const int64_t bytes = stage.scratch_bytes(); bytes > 0) scratch_ = Buffer(bytes);
  workspace_.scratch = scratch_.data();
}

Line::Line(Stages stages, RowSource& source, std::span<const int64_t> most_rows) : end_(&source) {
  links_.reserve(stages.size());
  for (size_t i = 0; i < stages.size(); ++i) {
    end_ = &links_.emplace_back(*stages[i], *end_);
    if (!most_rows.empty()) links_.back().reserve(most_rows[i]);
  }
}

int64_t strip_rows_of(Stages stages) {
  const int64_t height = stages.back()->output().height;
  int64_t widest = 1;
  int64_t fewest = 1;
  for (const auto& stage : stages) {
    const Shape& made = stage->output();
    widest = std::max(widest, made.row_bytes());
    // Where the image shrinks later on, fewer rows of the result give a stage its own.
    fewest =
        std::max(fewest, stage->fewest_strip_rows() * std::min(height, made.height) / made.height);
  }
  return std::max(kStripBytes / widest, fewest);
}

void run_in_strips(Runner& last, int64_t top, const MutableImageView& out, int64_t step) {
  for (int64_t y = 0; y < out.shape.height; y += step) {
    if (y > 0) InterruptScope::poll();
    last.run(top + y, rows_of(out, y, std::min(step, out.shape.height - y)));
  }
}

}  // namespace pixlane::detail
