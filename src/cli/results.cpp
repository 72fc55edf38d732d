#include "cli/results.h"

#include "codecs/codec.h"
#include "core/interrupt.h"
#include "pipeline/program.h"

namespace pixlane::cli {

using namespace detail;

Results::Results(const Request& request, const Inputs& inputs, const Output& output, Trace* trace)
    : request_(request),
      inputs_(inputs),
      output_(output),
      trace_(trace),
      file_of_([&inputs](int64_t index) { return inputs.file(index); }),
      samples_{0, file_of_, request.epoch},
      pipelines_{Pipeline(request.steps, request.pipeline),
                 Pipeline(request.tiff_steps, request.pipeline)} {
  if (request.memory == 0) return;
  // The list, and the copies of it that sorting and the outputs' names have left in the heap.
  int64_t listed = 0;
  for (int64_t index = 0; index < inputs.size(); ++index) {
    listed += 256 + 4 * std::ssize(inputs.key(index));
  }
  budget_.emplace(request.memory, request.pipeline.threads, listed);
}

bool Results::is_special(int64_t index) const {
  return request_.tiff_steps != request_.steps && is_named_for(output_.image_path(index), kTiff);
}

BoundedTask Results::task_for(int64_t index, const Budget& budget) const {
  return {is_special(index) ? request_.tiff_steps : request_.steps,
          inputs_.file(index),
          request_.key(index),
          budget,
          output_.image_path(index),
          request_.write};
}

/// Of several that are over the budget, the hungriest is reported, so that its figure does for all.
void Results::check(int64_t first, int64_t end) const {
  if (!budget_ || request_.on_error != OnError::kRaise) return;
  const Budget& budget = *budget_;
  std::exception_ptr worst;
  int64_t most = -1;
  for (int64_t index = first; index < end; ++index) {
    InterruptScope::poll();
    if (!inputs_.can_reread(index)) continue;
    try {
      task_for(index, budget).check();
    } catch (const OverBudget& error) {
      if (error.needed() > most) worst = std::current_exception();
      most = std::max(most, error.needed());
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): it is reported in its turn.
    }
  }
  if (worst) std::rethrow_exception(worst);
}

int64_t Results::open_group(int64_t first, int64_t end) {
  if (budget_) return end;
  feeds_ = {};
  samples_.count = end;
  const auto open = [&](bool special) {
    auto& feed = feeds_[special ? 1 : 0];
    feed = std::make_unique<Feed>(pipelines_[special ? 1 : 0], samples_, first, trace_);
    return feed->end();
  };
  if (Program::of(pipelines_[0]).device() == nullptr) return std::min(open(false), open(true));
  // A device makes its group beforehand, so that must be all of one kind.
  const bool special = is_special(first);
  end = std::min(end, first + Feed::kGroupSamples);
  samples_.count = first;
  while (samples_.count < end && is_special(samples_.count) == special) ++samples_.count;
  return open(special);
}

Image Results::take(int64_t index) {
  if (!budget_) return feeds_[is_special(index) ? 1 : 0]->take(index);
  const BoundedTask task = task_for(index, *budget_);
  with_folders(task.output);
  Image result;
  traced(trace_, "decode and steps", task.input.name.native(), [&] { result = task.run(); });
  return result;
}

}  // namespace pixlane::cli
