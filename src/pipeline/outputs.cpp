#include "pipeline/outputs.h"

#include <algorithm>
#include <cstring>
#include <numeric>

#include "core/fail.h"
#include "core/threads.h"
#include "device/memory.h"
#include "ops/registry.h"
#include "pipeline/collation.h"
#include "pipeline/program.h"
#include "pipeline/sample_driver.h"
#include "stages/copy/pad.h"

namespace pixlane {

using namespace detail;

namespace {

/// Each value is taken as a pixel of bytes, and the view as the border around one such pixel.
void fill_values(Dispatcher& dispatcher, const Image& pixel, MutableImageView view) {
  view.shape = {view.shape.height, view.shape.width, pixel.shape().channels};
  view.strides.channel_bytes = 1;
  Chain chain(pixel.shape());
  chain.add<PadStage>(pixel.shape(), Rect::of(view.shape), Border::kConstant,
                      std::vector(pixel.data(), pixel.data() + pixel.shape().bytes()));
  dispatcher.run(std::move(chain), pixel.view(), view);
}

class OutputsRun {
 public:
  OutputsRun(Program& program, std::span<const Source> sources, const BatchOptions& options,
             ActivityTimes* times)
      : program_(program),
        sources_(sources),
        options_(options),
        times_(times),
        samples_(sources.size()) {
    if (program.views() > 0 || !program.batch_steps().empty()) {
      fail("a pipeline with views, or with steps on a batch, has no named outputs");
    }
    if (sources.empty()) fail("there are no sources");
    if (options.out) fail("the pipeline makes named outputs, which one out cannot hold");
    if (!options.targets.empty()) fail("named outputs have no masks, boxes or keypoints");
    if (options.on_error == OnError::kMark) {
      fail("a failed source has no shape to keep in named outputs; on_error may be raise or skip");
    }
    if (options.groups.empty()) return;
    if (options.on_error != OnError::kRaise) fail("with groups, on_error must be raise");
    if (std::ranges::max(options.groups) > sources.size() ||
        std::reduce(options.groups.begin(), options.groups.end()) != sources.size()) {
      fail("the groups must add up to the number of sources, {}", sources.size());
    }
  }

  void read_headers(const RandomKey& first, Supplier supplier) {
    parallel_for(std::ssize(sources_), program_.options().threads, [&](int64_t i) {
      attempt(i, [&] {
        Task& task = samples_[i].task = supplier(i);
        task.key = first;
        task.key.index += i;
        if (!options_.indices.empty()) task.key = program_.key(options_.indices[i], options_.epoch);
        task.ticket = i;
        read_header(samples_[i], task, name_of_source(sources_, i));
      });
    });
    drop_failures();
  }

  [[nodiscard]] Collation collation() const {
    std::vector<SampleShapes> shapes;
    shapes.reserve(kept_.size());
    for (const size_t i : kept_) shapes.push_back(samples_[i].shapes);
    return {program_.steps(), std::move(shapes), options_.groups};
  }

  Batch run() {
    Batch batch;
    // A sample that fails after its header would leave a gap, so the others are made again.
    for (size_t count = 0; count != kept_.size() && !kept_.empty(); drop_failures()) {
      count = kept_.size();
      batch.outputs = make(collation());
    }
    if (kept_.empty()) batch.outputs.clear();
    batch.positions = kept_;
    batch.ok.assign(kept_.size(), true);
    if (!options_.labels.empty()) batch.labels.emplace();
    for (const size_t i : kept_) {
      batch.transforms.push_back(samples_[i].shapes.transform);
      if (batch.labels) batch.labels->push_back(options_.labels[i]);
    }
    for (size_t i = 0; i < samples_.size(); ++i) {
      if (samples_[i].error) batch.errors.push_back({i, samples_[i].error});
    }
    return batch;
  }

 private:
  struct Pending {
    Task task{ByteSpan()};
    std::string piped;  // A pipe can be read only once.
    SampleShapes shapes;
    std::exception_ptr error;
  };

  void read_header(Pending& sample, Task& task, std::string name) const {
    const auto* file = std::get_if<StoredFile>(&task.source);
    std::error_code ignored;
    if (file != nullptr && std::filesystem::is_fifo(file->name, ignored)) {
      sample.piped = as_text(InputFile(*file).all());
      task.source = as_bytes(sample.piped);
    }
    PreparedSample prepared(program_.sample_steps(), task);
    sample.shapes = SampleShapes::of(prepared, std::move(name));
    Collation::check_alone(program_.steps(), sample.shapes);
  }

  void attempt(size_t i, FunctionRef<void()> work) try {
    const ActivityScope scope(Activity::kSteps, times_);
    work();
  } catch (Error& error) {
    if (!is_of_one_sample(error)) throw;
    if (dynamic_cast<const FileError*>(&error) == nullptr) {
      error.reword(name_of_source(sources_, i), error.reason());
    }
    samples_[i].error = std::current_exception();
  }

  void drop_failures() {
    kept_.clear();
    for (size_t i = 0; i < samples_.size(); ++i) {
      if (!samples_[i].error) {
        kept_.push_back(i);
      } else if (options_.on_error == OnError::kRaise) {
        std::rethrow_exception(samples_[i].error);
      }
    }
  }

  void give_storage(const Collation& collation, std::vector<Tensor>& tensors) const {
    const std::span<const std::span<std::byte>> buffers = options_.buffers;
    if (!buffers.empty() && buffers.size() != tensors.size()) {
      fail("there are {} buffers for {} outputs", buffers.size(), tensors.size());
    }
    for (size_t i = 0; i < tensors.size(); ++i) {
      Tensor& tensor = tensors[i];
      const Shape flat{1, tensor.bytes() / size_of(tensor.dtype), 1, tensor.dtype, Layout::kVector};
      if (buffers.empty()) {
        tensor.storage = new_image(flat, collation.is_large(tensor) ? program_.device() : nullptr);
        continue;
      }
      if (std::ssize(buffers[i]) < tensor.bytes()) {
        fail("{} takes {} bytes, but its buffer has {}", tensor.name, tensor.bytes(),
             buffers[i].size());
      }
      tensor.storage = Image({std::shared_ptr<std::byte>(), buffers[i].data()}, flat);
    }
  }

  std::vector<Tensor> make(const Collation& collation) {
    std::vector<Tensor> tensors = collation.tensors();
    give_storage(collation, tensors);
    const int threads = program_.options().threads;
    SampleDriver driver(program_.sample_steps(), {program_.device(), threads, std::ssize(kept_)});
    const auto run_sample = [&](int64_t i) {
      const size_t place = std::ranges::lower_bound(kept_, i) - kept_.begin();
      attempt(i, [&] {
        const size_t expected = samples_[i].shapes.results.size();
        size_t placed = 0;
        const auto check = [](bool is_as_before) {
          if (!is_as_before) fail("the file changed while it was being read");
        };
        driver.run(samples_[i].task, [&](const ResultInfo& result) -> Placement {
          check(++placed <= expected);
          return {collation.place(tensors.front(), place, result.view)};
        });
        check(placed == expected);
      });
    };
    parallel_for(std::ssize(kept_), threads,
                 [&](int64_t place) { run_sample(static_cast<int64_t>(kept_[place])); });
    driver.finish(run_sample);

    std::vector<Image> pixels;
    Dispatcher dispatcher(device_of(tensors.front().storage), threads);
    collation.complete(tensors, [&](const MutableImageView& view, int64_t value) {
      Image& pixel = pixels.emplace_back(Shape{1, 1, static_cast<int>(view.shape.pixel_bytes())});
      // The machine is little-endian, so a number's first bytes are that number in a smaller type.
      std::memcpy(pixel.data(), &value, pixel.shape().bytes());
      fill_values(dispatcher, pixel, view);
    });
    dispatcher.finish();
    return tensors;
  }

  Program& program_;
  std::span<const Source> sources_;
  const BatchOptions& options_;
  ActivityTimes* times_;
  std::vector<Pending> samples_;
  std::vector<size_t> kept_;
};

Task plain_task(std::span<const Source> sources, size_t i) { return {sample_source(sources[i])}; }

}  // namespace

Batch detail::run_to_outputs(Program& program, std::span<const Source> sources,
                             const BatchOptions& options, Supplier supplier, ActivityTimes* times) {
  OutputsRun run(program, sources, options, times);
  run.read_headers(program.next_keys(options.indices.empty() ? sources.size() : 0, options.epoch),
                   supplier);
  return run.run();
}

std::vector<Tensor> Pipeline::outputs(const Source& source,
                                      std::span<const std::span<std::byte>> buffers) const {
  const std::span sources(&source, 1);
  const auto supplier = [&](size_t i) { return plain_task(sources, i); };
  return run_to_outputs(*program_, sources, {.buffers = buffers}, supplier).outputs;
}

std::vector<Tensor> Pipeline::output_shapes(std::span<const Source> sources,
                                            std::span<const size_t> groups) const {
  if (has_random_step(steps())) {
    fail("the pipeline has random steps, so a header cannot tell its shapes");
  }
  const BatchOptions options{.groups = groups};
  OutputsRun run(*program_, sources, options, nullptr);
  run.read_headers({}, [&](size_t i) { return plain_task(sources, i); });
  return run.collation().tensors();
}

}  // namespace pixlane
