#include "exec/line.h"

#include <algorithm>

#include "core/interrupt.h"
#include "core/threads.h"
#include "stages/survey.h"

namespace pixlane::detail {

Runner::Runner(const Stage& stage, RowSource& in, const Surveys& surveys, int threads)
    : stage_(stage), in_(in) {
  const Needs needs = stage.needs();
  is_serial_ = needs.access == Access::kSerial;
  if (needs.scratch_bytes > 0) scratch_ = Buffer(needs.scratch_bytes);
  workspace_.scratch = scratch_.data();
  workspace_.threads = threads;
  if (needs.access == Access::kSurvey) workspace_.survey = surveys.at(&stage).get();
}

void Runner::run(int64_t top, const MutableImageView& out) {
  if (is_serial_) {
    // Rows that are passed over must be made all the same.
    for (int64_t y = top < next_row_ ? 0 : next_row_; y < top; y += out.shape.height) {
      InterruptScope::poll();
      stage_.run(in_, y, rows_of(out, 0, std::min(out.shape.height, top - y)), workspace_);
    }
    next_row_ = top + out.shape.height;
  }
  stage_.run(in_, top, out, workspace_);
}

Line::Line(Stages stages, RowSource& source, const Surveys& surveys, int threads,
           std::span<const int64_t> most_rows)
    : end_(&source) {
  links_.reserve(stages.size());
  for (size_t i = 0; i < stages.size(); ++i) {
    end_ = &links_.emplace_back(*stages[i], *end_, surveys, threads);
    if (!most_rows.empty()) links_.back().reserve(most_rows[i]);
  }
}

SharedRows::SharedRows(Stages stages, const ImageView& in, const Surveys& surveys, int threads)
    : RowWindow(stages.back()->output(), 0, stages.back()->output().width),
      strip_rows_(strip_rows_of(stages)) {
  for (int i = 0; i < threads; ++i) shares_.emplace_back(stages, in, surveys);
}

void SharedRows::produce(int64_t top, const MutableImageView& out) {
  const int64_t height = out.shape.height;
  const int64_t count = std::min(std::ssize(shares_), height);
  parallel_for(count, static_cast<int>(count), [&](int64_t i) {
    const int64_t first = height * i / count;
    run_in_strips(shares_[i].last, top + first,
                  rows_of(out, first, height * (i + 1) / count - first), strip_rows_);
  });
}

size_t first_serial(Stages stages) {
  const auto is_serial = [](const auto& stage) { return stage->needs().access == Access::kSerial; };
  return std::ranges::find_if(stages, is_serial) - stages.begin();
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
        std::max(fewest, stage->needs().strip_rows * std::min(height, made.height) / made.height);
  }
  return std::max(kStripBytes / widest, fewest);
}

void run_in_strips(Runner& last, int64_t top, const MutableImageView& out, int64_t step) {
  // Kernels that work on squares of pixels are slow on a sliver, so the last strip takes rows from
  // the one before.
  constexpr int64_t kSliver = 32;
  for (int64_t y = 0, count = 0; y < out.shape.height; y += count) {
    if (y > 0) InterruptScope::poll();
    const int64_t rest = out.shape.height - y;
    count = std::min(step, rest);
    if (rest > step && rest < step + kSliver && step >= 2 * kSliver) count -= kSliver;
    last.run(top + y, rows_of(out, y, count));
  }
}

}  // namespace pixlane::detail
