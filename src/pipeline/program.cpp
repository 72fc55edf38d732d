#include "pipeline/program.h"

#include "core/fail.h"
#include "core/isa.h"
#include "core/threads.h"
#include "device/registry.h"
#include "ops/nesting.h"
#include "ops/registry.h"
#include "pipeline/reading.h"
#include "pipeline/step_order.h"

namespace pixlane::detail {

Program::Program(std::vector<Step> steps, PipelineOptions options)
    : steps_(std::move(steps)),
      options_(std::move(options)),
      seed_(options_.seed ? *options_.seed : system_seed()),
      fork_token_(fork_token()) {
  check_threads(options_.threads);
  // A mistake in the environment is reported here, rather than as a failure of every sample.
  active_isa();
  usable_threads(options_.threads);
  // The command gives every list of steps a `Decode`, so that one does not count.
  const bool has_decode = !steps_.empty() && steps_.front().get_if<Decode>() != nullptr;
  if (const size_t count = steps_.size() - (has_decode ? 1 : 0); count > kMaxSteps) {
    fail<LimitError>("the pipeline has {} steps; the limit is {}", count, kMaxSteps);
  }
  for (const Step& step : steps_) check(step);
  if (const int64_t most = most_steps_run(steps_) - (has_decode ? 1 : 0);
      std::cmp_greater(most, kMaxSteps)) {
    fail<LimitError>("a sample could go through {} steps; the limit is {}", most, kMaxSteps);
  }
  sample_step_count_ = check_order(steps_);
  classes_ = mixed_classes(steps_);
  for (const Step& step : steps_) {
    if (const auto* views = step.get_if<Views>()) views_ = views->views.size();
  }
  device_ = find_device(options_.device);
}

RandomKey Program::next_keys(uint64_t count, uint64_t epoch) {
  const uint64_t token = fork_token();
  return {seed_, token == fork_token_ ? stream_.load() : token, epoch,
          next_index_.fetch_add(count)};
}

void Program::restart(uint64_t stream) {
  stream_ = stream;
  next_index_ = 0;
  fork_token_ = fork_token();
}

std::vector<Shape> Program::shapes_after(std::span<const Step> line, int64_t height,
                                         int64_t width) const {
  const Reading reading(steps_);
  std::vector<Shape> files{{height, width, reading.options().mode == Mode::kRgba ? 4 : 3}};
  if (reading.options().mode == Mode::kGray) {
    files = {{height, width, 1, DType::kUint8, Layout::kHw}};
  }
  if (reading.keeps_channels()) {
    files.clear();
    for (const DType dtype : {DType::kUint8, DType::kUint16, DType::kFloat32}) {
      files.push_back({height, width, 1, dtype, Layout::kHw});
      files.push_back({height, width, 3, dtype});
    }
  }
  std::vector<Shape> results;
  for (const Shape& file : files) {
    try {
      const Shape result = infer_shape(line, file);
      if (std::ranges::count(results, result) == 0) results.push_back(result);
    } catch (const Error&) {
      if (results.empty() && &file == &files.back()) throw;
    }
  }
  return results;
}

std::optional<Shape> Program::fixed_shape(size_t view) const try {
  const std::vector<Shape> shapes =
      shapes_after(steps_of_view(sample_steps(), view), kUnknownSide, kUnknownSide);
  return shapes.size() == 1 && has_known_size(shapes[0]) ? std::optional(shapes[0]) : std::nullopt;
} catch (const Error&) {
  return std::nullopt;
}

}  // namespace pixlane::detail
