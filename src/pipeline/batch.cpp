// Pipeline::batch: one sample on each thread, written straight into its place in the stack.
#include "pipeline/batch.h"

#include <algorithm>
#include <atomic>
#include <deque>
#include <mutex>

#include "core/fail.h"
#include "core/threads.h"
#include "core/views.h"
#include "device/transfer.h"
#include "pipeline/batch_steps.h"
#include "pipeline/masks.h"
#include "pipeline/outputs.h"
#include "pipeline/program.h"
#include "pipeline/result_set.h"
#include "pipeline/sample_driver.h"

namespace pixlane {

using namespace detail;

namespace {

void check_batch(const Program& program, std::span<const Source> sources,
                 const BatchOptions& options) {
  for (const auto& [name, count] :
       {std::pair("indices", options.indices.size()), std::pair("targets", options.targets.size()),
        std::pair("labels", options.labels.size())}) {
    if (count == 0 || count == sources.size()) continue;
    fail("{} has {} values, but there are {} sources", name, count, sources.size());
  }
  if (!program.has_outputs() && !(options.groups.empty() && options.buffers.empty())) {
    fail("groups and buffers are for a pipeline that ends in outputs");
  }
  if (!options.out) return;
  if (program.views() > 0) fail("the pipeline makes views, which one out cannot hold");
  const auto& [out, count] = *options.out;
  if (count < sources.size()) {
    fail("out holds {} results, but there are {} sources", count, sources.size());
  }
  if (!is_contiguous(out)) {
    fail("a batch's out must be contiguous, aligned and in this machine's byte order");
  }
  const ImageView all(out.data, {1, out.shape.bytes() * std::ssize(sources)});
  for (const Source& source : sources) {
    if (source_overlaps(sample_source(source), all)) fail("out overlaps one of the sources");
  }
}

/// What one view gives for each sample. A pipeline without views has one of these.
struct BatchOutput {
  BatchOutput(size_t count, Device* device, const std::optional<BatchView>& out, bool has_targets)
      : images(count, device, out),
        infos(count),
        masks(has_targets ? count : 0, device),
        targets(has_targets ? count : 0) {}

  ResultSet images;
  std::vector<ResultInfo> infos;
  ResultSet masks;
  std::vector<MovedTargets> targets;
};

class BatchRun {
 public:
  BatchRun(Program& program, std::span<const Source> sources, const BatchOptions& options,
           Supplier supplier)
      : program_(program),
        sources_(sources),
        supplier_(supplier),
        options_(options),
        first_key_(program.next_keys(options.indices.empty() ? sources.size() : 0, options.epoch)),
        errors_(sources.size()),
        driver_(program.sample_steps(),
                {program.device(), program.options().threads, std::ssize(sources)}) {
    check_for_batch_steps(program, options, sources.size());
    const bool has_targets = !options.targets.empty();
    for (size_t view = 0; view < std::max<size_t>(program.views(), 1); ++view) {
      outputs_.emplace_back(sources.size(), program.device(),
                            program.batch_steps().empty() ? options.out : std::nullopt,
                            has_targets);
    }
    if (has_targets) {
      for_masks_.emplace(program.device(), program.options().threads, std::ssize(sources));
    }
  }

  Batch run(ActivityTimes* times) {
    // With a cached plan a sample is so little work that further threads would only contend.
    const bool is_one_plan = driver_.caches_plans() && !for_masks_ && sources_are_alike() &&
                             device_of(std::get<ImageView>(sources_[0])) == program_.device() &&
                             (!options_.out || device_of(options_.out->first) == program_.device());
    const auto run_at = [&](int64_t i) {
      const ActivityScope scope(Activity::kSteps, times);
      run_sample(static_cast<size_t>(i));
    };
    parallel_for(std::ssize(sources_), is_one_plan ? 1 : program_.options().threads, run_at);
    driver_.finish(run_at);
    if (for_masks_) for_masks_->finish();
    if (first_failure_ != SIZE_MAX) std::rethrow_exception(errors_[first_failure_]);
    Batch batch;
    if (!options_.labels.empty()) batch.labels.emplace();
    for (size_t i = 0; i < sources_.size(); ++i) {
      if (errors_[i]) {
        batch.errors.push_back({i, errors_[i]});
        if (options_.on_error == OnError::kSkip) continue;
      }
      batch.positions.push_back(i);
      batch.ok.push_back(!errors_[i]);
      if (batch.labels) batch.labels->push_back(options_.labels[i]);
    }
    batch.views.resize(program_.views());
    for (size_t view = 0; view < outputs_.size(); ++view) {
      gather(view, batch.positions, batch.views.empty() ? batch : batch.views[view]);
    }
    if (!program_.batch_steps().empty()) {
      run_batch_steps(program_, batch_key(), mask_options(batch.positions), batch);
      if (options_.out) move_to_out(options_.out->first, batch);
    }
    return batch;
  }

 private:
  [[nodiscard]] RandomKey key_of(size_t i) const {
    if (!options_.indices.empty()) return program_.key(options_.indices[i], options_.epoch);
    RandomKey key = first_key_;
    key.index += i;
    return key;
  }

  [[nodiscard]] RandomKey batch_key() const {
    RandomKey key = sources_.empty() ? first_key_ : key_of(0);
    uint64_t all = 0;
    for (size_t i = 0; i < sources_.size(); ++i) all = philox({all, key_of(i).index, 0, 0}, {})[0];
    key.index = all;
    return key;
  }

  void run_sample(size_t i) {
    // Only later samples are dropped, so the error raised is the first in order on any thread
    // count.
    if (i > first_failure_) return;
    bool out_suits = true;
    const auto destination = [&](const ResultInfo& result) -> Placement {
      BatchOutput& output = outputs_[result.view];
      Image& image = output.images.place(
          i, result.shape, [&] { return stack_is_worth_trying(result.view); },
          [this] { return driver_.make_room(); });
      output.infos[i] = result;
      out_suits = holds(image.shape(), result.shape);
      return {image.mutable_view()};
    };
    try {
      check_label(i);
      Task task = supplier_(i);
      task.key = key_of(i);
      task.ticket = static_cast<int64_t>(i);
      if (for_masks_) task.targets = &options_.targets[i];
      driver_.run(task, destination);
      if (for_masks_) move_targets(i, *for_masks_);
    } catch (Error& error) {
      // An `out` that does not suit is the caller's mistake, and not the sample's.
      if (!is_of_one_sample(error) || !out_suits) throw;
      if (dynamic_cast<const FileError*>(&error) == nullptr) {
        error.reword(name_of(i), error.reason());
      }
      errors_[i] = std::current_exception();
      const std::scoped_lock lock(mutex_);
      if (options_.on_error == OnError::kRaise && i < first_failure_) first_failure_ = i;
    }
  }

  void check_label(size_t i) const {
    const int64_t classes = program_.classes();
    if (classes == 0 || (options_.labels[i] >= 0 && options_.labels[i] < classes)) return;
    fail("its label is {}, but num_classes is {}", options_.labels[i], classes);
  }

  void move_targets(size_t i, Dispatcher& dispatcher) {
    for (size_t view = 0; view < outputs_.size(); ++view) {
      BatchOutput& output = outputs_[view];
      const TargetTracker& tracker = *output.infos[i].tracker;
      output.targets[i] = tracker.moved();
      move_masks(tracker, options_.targets[i], output.targets[i], decode_of(program_.steps()),
                 dispatcher, [&](const Shape& shape) {
                   const auto stacks = [&] {
                     return shape.layout != Layout::kChw && stack_is_worth_trying(view);
                   };
                   return output.masks
                       .place(i, shape, stacks, [&] { return dispatcher.make_room(); })
                       .mutable_view();
                 });
    }
  }

  [[nodiscard]] std::vector<MaskOptions> mask_options(std::span<const size_t> positions) const {
    std::vector<MaskOptions> all;
    for (const size_t i : for_masks_ ? positions : positions.first(0)) {
      all.push_back(errors_[i] ? MaskOptions() : outputs_[0].infos[i].tracker->mask_options());
    }
    return all;
  }

  /// Gives `batch` one view's results for the samples at `positions`.
  void gather(size_t view, std::span<const size_t> positions, Batch& batch) {
    BatchOutput& output = outputs_[view];
    check_depths(output.infos, positions);
    const int threads = program_.options().threads;
    batch.transforms.reserve(positions.size());
    for (const size_t i : positions) {
      batch.transforms.push_back(errors_[i] ? kIdentity : output.infos[i].transform);
      if (errors_[i]) output.images.clear(i);
      if (errors_[i] && for_masks_) output.masks.clear(i);
    }
    batch.images = output.images.take(positions);
    batch.stacked = output.images.common_shape(batch.images);
    if (!batch.stacked && std::ranges::all_of(batch.images, &Image::empty)) {
      batch.stacked = program_.fixed_shape(view);
    }
    if (batch.stacked) output.images.close_up(batch.images, *batch.stacked, threads);
    if (!for_masks_) return;

    std::vector<Image> masks = output.masks.take(positions);
    bool stacks = true;
    for (size_t k = 0; k < positions.size(); ++k) {
      stacks &=
          errors_[positions[k]] || (!masks[k].empty() && masks[k].shape().layout != Layout::kChw);
    }
    if (stacks) batch.stacked_masks = output.masks.common_shape(masks);
    if (batch.stacked_masks) output.masks.close_up(masks, *batch.stacked_masks, threads);
    for (size_t k = 0; k < positions.size(); ++k) {
      const size_t i = positions[k];
      batch.targets.push_back(errors_[i] ? MovedTargets() : std::move(output.targets[i]));
      batch.targets.back().masks = std::move(masks[k]);
    }
  }

  static void move_to_out(const MutableImageView& first, Batch& batch) {
    const Stack out(first);
    for (size_t i = 0; i < batch.images.size(); ++i) {
      Image slot = out.slot(i);
      if (batch.images[i].empty()) {
        clear_bytes(slot.mutable_view(), first.shape.bytes());
      } else {
        check_output(slot, batch.images[i].shape());
        move_pixels(batch.images[i], slot.mutable_view());
      }
      batch.images[i] = std::move(slot);
    }
    batch.stacked = first.shape;
  }

  [[nodiscard]] std::string name_of(size_t i) const { return name_of_source(sources_, i); }

  /// In mode auto each file keeps its depth. Results that differ in nothing else were meant to be
  /// one array, so they are refused instead of being returned as a list.
  void check_depths(std::span<const ResultInfo> infos, std::span<const size_t> positions) const {
    if (decode_of(program_.steps()).mode != Mode::kAuto) return;
    std::optional<size_t> first;
    std::optional<size_t> other;
    for (const size_t i : positions) {
      if (errors_[i]) continue;
      if (std::holds_alternative<ImageView>(sources_[i])) return;
      if (!first) first = i;
      Shape shape = infos[i].shape;
      shape.dtype = infos[*first].shape.dtype;
      if (shape != infos[*first].shape) return;
      if (!other && !infos[i].has_depth_of(infos[*first])) other = i;
    }
    if (!first || !other) return;
    fail(
        "{} gives {} but {} gives {}; one array needs one depth, so start the steps with a Decode "
        "whose mode is 'rgb' for 8 bits",
        name_of(*first), infos[*first].depth(), name_of(*other), infos[*other].depth());
  }

  /// On the host, pages that are never written cost nothing. On a device they do.
  [[nodiscard]] bool stack_is_worth_trying(size_t view) const {
    return program_.device() == nullptr || sources_are_alike() ||
           program_.fixed_shape(view).has_value();
  }

  /// Whether all are images of one shape in one place.
  [[nodiscard]] bool sources_are_alike() const {
    return std::ranges::all_of(sources_, [&](const Source& source) {
      const auto* pixels = std::get_if<ImageView>(&source);
      if (pixels == nullptr) return false;
      const auto& first = std::get<ImageView>(sources_[0]);
      return pixels->shape == first.shape && device_of(*pixels) == device_of(first);
    });
  }

  Program& program_;
  std::span<const Source> sources_;
  Supplier supplier_;
  const BatchOptions& options_;
  RandomKey first_key_;
  std::deque<BatchOutput> outputs_;
  std::vector<std::exception_ptr> errors_;
  SampleDriver driver_;
  std::optional<Dispatcher> for_masks_;  // Only if there are targets.
  std::mutex mutex_;
  std::atomic<size_t> first_failure_{SIZE_MAX};
};

}  // namespace

std::string detail::name_of_source(std::span<const Source> sources, size_t position) {
  const auto* path = std::get_if<std::filesystem::path>(&sources[position]);
  return path != nullptr ? path->native() : fmt::format("source {}", position);
}

Batch detail::run_batch(Program& program, std::span<const Source> sources,
                        const BatchOptions& options, Supplier supplier, ActivityTimes* times) {
  if (program.has_outputs()) return run_to_outputs(program, sources, options, supplier, times);
  return BatchRun(program, sources, options, supplier).run(times);
}

Batch Pipeline::batch(std::span<const Source> sources, const BatchOptions& options) const {
  check_batch(*program_, sources, options);
  return run_batch(*program_, sources, options,
                   [&](size_t i) { return Task{sample_source(sources[i])}; });
}

}  // namespace pixlane
