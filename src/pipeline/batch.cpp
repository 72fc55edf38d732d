// Pipeline::batch: one sample on each thread, written straight into its place in the stack.
#include "pipeline/batch.h"

#include <algorithm>
#include <atomic>
#include <mutex>

#include "core/fail.h"
#include "core/threads.h"
#include "core/views.h"
#include "device/transfer.h"
#include "pipeline/program.h"
#include "pipeline/sample_driver.h"
#include "pipeline/stack.h"

namespace pixlane {

using namespace detail;

namespace {

void check_batch(std::span<const Source> sources, const BatchOptions& options) {
  if (!options.indices.empty() && options.indices.size() != sources.size()) {
    fail("indices has {} values, but there are {} sources", options.indices.size(), sources.size());
  }
  if (!options.out) return;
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

class BatchRun {
 public:
  BatchRun(Program& program, std::span<const Source> sources, const BatchOptions& options,
           Supplier supplier)
      : program_(program),
        sources_(sources),
        supplier_(supplier),
        options_(options),
        first_key_(program.next_keys(options.indices.empty() ? sources.size() : 0, options.epoch)),
        results_(sources.size()),
        infos_(sources.size()),
        errors_(sources.size()),
        slabs_(program.device(), sources.size()),
        driver_(program.steps(),
                {program.device(), program.options().threads, std::ssize(sources)}) {
    if (options.out) stack_ = Stack(options.out->first);
  }

  Batch run() {
    // With a cached plan a sample is so little work that further threads would only contend.
    const bool is_one_plan = driver_.caches_plans() && sources_are_alike() &&
                             device_of(std::get<ImageView>(sources_[0])) == program_.device() &&
                             (!options_.out || device_of(options_.out->first) == program_.device());
    const auto run_at = [&](int64_t i) { run_sample(static_cast<size_t>(i)); };
    parallel_for(std::ssize(sources_), is_one_plan ? 1 : program_.options().threads, run_at);
    driver_.finish(run_at);
    if (first_failure_ != SIZE_MAX) std::rethrow_exception(errors_[first_failure_]);
    Batch batch;
    batch.images.reserve(sources_.size());
    batch.transforms.reserve(sources_.size());
    for (size_t i = 0; i < sources_.size(); ++i) {
      if (errors_[i]) {
        batch.errors.push_back({i, errors_[i]});
        if (options_.on_error == OnError::kSkip) continue;
      }
      batch.images.push_back(std::move(results_[i]));
      batch.positions.push_back(i);
      batch.transforms.push_back(infos_[i].transform);
      batch.ok.push_back(!errors_[i]);
    }
    check_depths(batch);
    batch.stacked = common_shape(batch.images);
    if (batch.stacked) close_up(batch.images, *batch.stacked);
    return batch;
  }

 private:
  void run_sample(size_t i) {
    // Only later samples are dropped, so the error raised is the first in order on any thread
    // count.
    if (i > first_failure_) return;
    RandomKey key = first_key_;
    key.index += i;
    if (!options_.indices.empty()) key = program_.key(options_.indices[i], options_.epoch);
    bool out_suits = true;
    const auto destination = [&](const ResultInfo& result) -> Placement {
      if (results_[i].empty() || infos_[i].shape != result.shape) {
        results_[i] = place(i, result.shape);
      }
      infos_[i] = result;
      out_suits = holds(results_[i].shape(), result.shape);
      return {results_[i].mutable_view()};
    };
    try {
      Task task = supplier_(i);
      task.key = key;
      task.ticket = static_cast<int64_t>(i);
      driver_.run(task, destination);
    } catch (Error& error) {
      // An `out` that does not suit is the caller's mistake, and not the sample's.
      if (!is_of_one_sample(error) || !out_suits) throw;
      if (dynamic_cast<const FileError*>(&error) == nullptr) {
        error.reword(name_of(i), error.reason());
      }
      errors_[i] = std::current_exception();
      results_[i] = {};
      infos_[i] = {};
      const std::scoped_lock lock(mutex_);
      if (options_.on_error == OnError::kRaise && i < first_failure_) first_failure_ = i;
    }
  }

  /// A source that has no path is named by its position.
  [[nodiscard]] std::string name_of(size_t i) const {
    const auto* path = std::get_if<std::filesystem::path>(&sources_[i]);
    return path != nullptr ? path->native() : fmt::format("source {}", i);
  }

  /// In mode auto each file keeps its depth. Results that differ in nothing else were meant to be
  /// one array, so they are refused instead of being returned as a list.
  void check_depths(const Batch& batch) const {
    if (decode_of(program_.steps()).mode != Mode::kAuto) return;
    std::optional<size_t> first;
    std::optional<size_t> other;
    for (const size_t i : batch.positions) {
      if (errors_[i]) continue;
      if (std::holds_alternative<ImageView>(sources_[i])) return;
      if (!first) first = i;
      Shape shape = infos_[i].shape;
      shape.dtype = infos_[*first].shape.dtype;
      if (shape != infos_[*first].shape) return;
      if (!other && !infos_[i].has_depth_of(infos_[*first])) other = i;
    }
    if (!first || !other) return;
    fail(
        "{} gives {} but {} gives {}; one array needs one depth, so start the steps with a Decode "
        "whose mode is 'rgb' for 8 bits",
        name_of(*first), infos_[*first].depth(), name_of(*other), infos_[*other].depth());
  }

  /// The first shape to be known is taken to be everyone's.
  Image place(size_t i, const Shape& shape) {
    if (options_.out) return stack_.slot(i);
    const std::scoped_lock lock(mutex_);
    if (!std::exchange(stack_tried_, true) && stack_is_worth_trying()) {
      try {
        stack_ = Stack(shape, sources_.size(), program_.device());
      } catch (const LimitError&) {  // NOLINT(bugprone-empty-catch): the rest may be smaller.
      }
    }
    if (stack_.takes(shape)) return stack_.slot(i);
    return slabs_.take(shape, [this] { return driver_.make_room(); });
  }

  /// On the host, pages that are never written cost nothing. On a device they do.
  [[nodiscard]] bool stack_is_worth_trying() const {
    return program_.device() == nullptr || sources_are_alike() ||
           program_.fixed_shape().has_value();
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

  [[nodiscard]] std::optional<Shape> common_shape(const std::vector<Image>& images) const {
    if (options_.out) return options_.out->first.shape;
    std::optional<Shape> common;
    for (const Image& image : images) {
      if (image.empty()) continue;
      if (common && image.shape() != *common) return std::nullopt;
      common = image.shape();
    }
    return common ? common : program_.fixed_shape();
  }

  /// Moves results into the slots of those skipped, and clears the slots of those marked.
  void close_up(std::vector<Image>& images, const Shape& shape) {
    if (!stack_.takes(shape)) stack_ = Stack(shape, images.size(), program_.device());
    for (size_t i = 0; i < images.size(); ++i) {
      Image slot = stack_.slot(i);
      if (images[i].empty()) {
        clear_bytes(slot.mutable_view(), shape.bytes());
      } else if (images[i].data() != slot.data()) {
        copy_bytes(images[i], slot.mutable_view(), shape.bytes(), program_.options().threads);
      }
      images[i] = std::move(slot);
    }
  }

  Program& program_;
  std::span<const Source> sources_;
  Supplier supplier_;
  const BatchOptions& options_;
  RandomKey first_key_;
  std::vector<Image> results_;
  std::vector<ResultInfo> infos_;
  std::vector<std::exception_ptr> errors_;
  Stack stack_;
  bool stack_tried_ = false;
  Slabs slabs_;
  SampleDriver driver_;
  std::mutex mutex_;
  std::atomic<size_t> first_failure_{SIZE_MAX};
};

}  // namespace

Batch detail::run_batch(Program& program, std::span<const Source> sources,
                        const BatchOptions& options, Supplier supplier) {
  return BatchRun(program, sources, options, supplier).run();
}

Batch Pipeline::batch(std::span<const Source> sources, const BatchOptions& options) const {
  check_batch(sources, options);
  return run_batch(*program_, sources, options,
                   [&](size_t i) { return Task{sample_source(sources[i])}; });
}

}  // namespace pixlane
