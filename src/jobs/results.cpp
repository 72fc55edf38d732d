#include "jobs/results.h"

#include "core/fail.h"
#include "core/interrupt.h"
#include "core/threads.h"
#include "device/registry.h"

namespace pixlane::detail {
namespace {

namespace fs = std::filesystem;

// A device's group ends at either limit. The device is idle between groups, so a group is many
// chunks.
constexpr int64_t kGroupSamples = 1024;
constexpr int64_t kGroupBytes = int64_t{256} << 20;

}  // namespace

Results::Results(const Job& job, const Inputs& inputs, const Output& output, Trace* trace)
    : job_(job),
      inputs_(inputs),
      output_(output),
      options_{find_device(job.pipeline_options.device), job.pipeline_options.threads, 1, trace} {
  if (job.options.memory == 0) return;
  // This counts the list, and the copies that sorting and naming the outputs have left in the heap.
  int64_t listed = 0;
  for (int64_t index = 0; index < inputs.size(); ++index) {
    listed += 256 + 4 * std::ssize(inputs.key(index));
  }
  options_.budget = &budget_.emplace(job.options.memory, options_.threads, listed);
  pause_.emplace();
}

/// Of several inputs that are over the budget, the hungriest is reported, so that its figure does
/// for all.
void Results::check(int64_t first, int64_t end) const {
  if (!budget_ || job_.options.on_error != OnError::kRaise) return;
  const SampleDriver driver(job_.steps, options_);
  std::exception_ptr worst;
  int64_t most = -1;
  for (int64_t index = first; index < end; ++index) {
    InterruptScope::poll();
    if (!inputs_.can_reread(index)) continue;
    const fs::path file = output_.image_path(index);
    Image unused;
    std::optional<TiffSink> stream;
    try {
      driver.check(task_for(index, file),
                   [&](const ResultInfo& result) { return place(file, result, unused, stream); });
    } catch (const OverBudget& error) {
      if (error.need().bytes > most) worst = std::current_exception();
      most = std::max(most, error.need().bytes);
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): it is reported in its turn.
    }
  }
  if (worst) std::rethrow_exception(worst);
}

int64_t Results::open_group(int64_t first, int64_t end) {
  if (options_.device == nullptr) return end;
  group_first_ = first;
  group_.assign(std::min(kGroupSamples, end - first), {});
  DriverOptions options = options_;
  options.samples = std::ssize(group_);
  SampleDriver driver(job_.steps, options);
  std::atomic<int64_t> started{0};
  std::atomic<int64_t> bytes{0};
  parallel_for(options.samples, options.threads, [&](int64_t /*turn*/) {
    if (bytes >= kGroupBytes) return;
    const int64_t i = started++;
    group_[i] = make(first + i, driver);
    bytes += group_[i].image.shape().bytes();
  });
  driver.finish();
  return first + started;
}

Outcome Results::take(int64_t index) {
  if (options_.device != nullptr) return std::move(group_[index - group_first_]);
  SampleDriver driver(job_.steps, options_);
  return make(index, driver);
}

Outcome Results::make(int64_t index, SampleDriver& driver) const {
  Outcome outcome{.index = index, .stamp = inputs_.stamp(index)};
  const fs::path file = inputs_.is_fault(index) ? fs::path() : output_.image_path(index);
  std::optional<TiffSink> stream;
  try {
    driver.run(task_for(index, file), [&](const ResultInfo& result) {
      outcome.result = result;
      return place(file, result, outcome.image, stream);
    });
    if (stream) stream->commit();
  } catch (const Error& error) {
    if (!is_fault_of_input(error, inputs_, index)) throw;
    outcome.image = {};
    outcome.error = std::current_exception();
  }
  return outcome;
}

Task Results::task_for(int64_t index, const fs::path& file) const {
  return {inputs_.file(index),
          {job_.seed, 0, job_.options.epoch, static_cast<uint64_t>(index)},
          image_format_of(file),
          /*stops_after_reading=*/false,
          job_.auto_is_rgb};
}

Placement Results::place(const fs::path& file, const ResultInfo& result, Image& image,
                         std::optional<TiffSink>& stream) const {
  if (!budget_) return {&image};
  if (!is_named_for(file, kTiff)) return {&image, encoding_bytes(file, result.shape)};
  TiffSink& sink = stream.emplace(file, result, job_.options.write);
  return {&sink, sink.held_bytes()};
}

}  // namespace pixlane::detail
