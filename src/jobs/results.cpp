#include "jobs/results.h"

#include "core/fail.h"
#include "core/interrupt.h"
#include "core/threads.h"
#include "device/registry.h"
#include "ops/registry.h"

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
    if (!inputs_.can_reread(index) || output_.exists_already(index)) continue;
    const fs::path file = output_.image_path(index);
    Image unused;
    std::optional<TiffSink> stream;
    try {
      driver.check(task_for(index, file), [&](const ResultInfo& result) {
        return is_named_for(file, kTiff) ? place_page(file, 1, result, unused, stream)
                                         : place(file, result, unused);
      });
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
  const auto again = [&](int64_t index) { group_[index - first] = make(index, driver); };
  for (const int64_t index : driver.finish(again)) {
    group_[index - first].is_decoded_on_device = true;
  }
  return first + started;
}

Outcome Results::take(int64_t index) {
  if (options_.device != nullptr) return std::move(group_[index - group_first_]);
  SampleDriver driver(job_.steps, options_);
  return make(index, driver);
}

Outcome Results::make(int64_t index, SampleDriver& driver) const {
  Outcome outcome{.index = index, .stamp = inputs_.stamp(index)};
  if (output_.exists_already(index)) return outcome;
  const fs::path file = inputs_.is_fault(index) ? fs::path() : output_.image_path(index);
  try {
    make_file(file, task_for(index, file), driver, outcome);
  } catch (const Error& error) {
    if (!is_fault_of_input(error, inputs_, index)) throw;
    outcome.image = {};
    outcome.error = std::current_exception();
  }
  return outcome;
}

void Results::make_file(const fs::path& file, Task task, SampleDriver& driver,
                        Outcome& outcome) const {
  std::optional<ImageFile> opened;
  int64_t pages = 1;
  // A tensor is made from the first page, as it is by the code that models were trained with.
  if (tensor_step(job_.steps) == nullptr) {
    try {
      const Reading reading(job_.steps, task.goal);
      task.opened = &open_file(task.source, reading, options_.budget, opened);
      if (task.opened->is_open() && !reading.options().page) pages = task.opened->pages();
      if (pages > 1 && (task.goal.format != &kTiff || job_.options.preview)) {
        fail<Unsupported>(
            "it has {} {}, and {}; choose one with {}", pages,
            &task.opened->codec() == &kTiff ? "pages" : "frames",
            job_.options.preview ? "a preview shows one" : "only a TIFF result can hold them all",
            job_.spell(job_.options.job.spell_options ? R"(page="0")" : "Decode(page=0)"));
      }
    } catch (...) {
      rethrow_for(task.source);
    }
  }
  // One page is written later, so that a device's group need not wait for it.
  if (task.goal.format == &kTiff && (pages > 1 || budget_)) {
    make_tiff(file, task, pages, outcome);
    return;
  }
  task.ticket = outcome.index;
  driver.run(task, [&](const ResultInfo& result) {
    outcome.result = result;
    return place(file, result, outcome.image);
  });
}

void Results::make_tiff(const fs::path& file, const Task& task, int64_t count,
                        Outcome& outcome) const {
  std::optional<TiffSink> sink;
  for (int64_t page = 0; page < count; ++page) {
    InterruptScope::poll();
    try {
      if (page > 0) task.opened->turn_to(page);
      Image image;
      SampleDriver driver(job_.steps, options_);
      driver.run(task, [&](const ResultInfo& result) {
        outcome.result = result;
        return place_page(file, count, result, image, sink);
      });
      driver.finish([](int64_t /*ticket*/) {});
      if (sink && !image.empty()) sink->write_result(image.mutable_view(), options_.threads);
      if (sink) sink->finish_page();
    } catch (...) {
      rethrow_for(task.source, page);
    }
  }
  if (sink) sink->commit();
}

Task Results::task_for(int64_t index, const fs::path& file) const {
  return {inputs_.file(index),
          {job_.seed, 0, job_.options.epoch, static_cast<uint64_t>(index)},
          {image_format_of(file), job_.options.metadata, job_.auto_is_rgb,
           job_.options.write.dpi.has_value()}};
}

Placement Results::place(const fs::path& file, const ResultInfo& result, Image& image) const {
  return {&image, budget_ ? encoding_bytes(file, result.shape) : 0};
}

Placement Results::place_page(const fs::path& file, int64_t count, const ResultInfo& result,
                              Image& image, std::optional<TiffSink>& sink) const {
  if (!sink) sink.emplace(file, job_.write_options_for(file), count, true);
  sink->start_page(result.shape, result.metadata);
  if (!budget_) return {&image};
  return {&*sink, sink->held_bytes()};
}

}  // namespace pixlane::detail
