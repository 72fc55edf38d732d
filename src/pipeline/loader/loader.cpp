#include "pixlane/loader.h"

#include <atomic>

#include "core/buffer.h"
#include "core/fail.h"
#include "core/hash.h"
#include "core/random.h"
#include "core/threads.h"
#include "datasets/classes.h"
#include "datasets/sample_index.h"
#include "pipeline/loader/batch_maker.h"
#include "pipeline/loader/prefetcher.h"
#include "pipeline/loader/sample_order.h"
#include "pipeline/loader/state.h"
#include "pipeline/program.h"

namespace pixlane {

using namespace detail;

namespace {

namespace fs = std::filesystem;

LoaderOptions checked(const LoaderOptions& options, const Pipeline& pipeline) {
  const auto check = [](std::string_view name, int64_t value, int64_t least, int64_t most) {
    if (value < least || value > most) {
      fail("{} is {}; it must be from {} to {}", name, value, least, most);
    }
  };
  check("batch_size", options.batch_size, 1, INT32_MAX);
  check("world_size", options.world_size, 1, INT32_MAX);
  check("rank", options.rank, 0, options.world_size - 1);
  check("cache_bytes", options.cache_bytes, 0, INT64_MAX);
  check("device_cache_bytes", options.device_cache_bytes, 0, INT64_MAX);
  if (options.device_cache_bytes > 0 && Program::of(pipeline).device() == nullptr) {
    fail("device_cache_bytes needs a pipeline with a device; on the CPU, use cache_bytes");
  }
  check("prefetch", options.prefetch, 0, 1024);
  return options;
}

std::vector<std::string> names_of(std::span<const fs::path> paths) {
  return {paths.begin(), paths.end()};
}

SampleIndex not_empty(SampleIndex samples, std::span<const fs::path> sources) {
  if (samples.size() > 0) return samples;
  if (sources.size() == 1) throw InvalidArgument(sources.front().native(), "it holds no images");
  fail("the source has no images");
}

/// Returns a hash of the files' own names and their labels, so it survives moving the whole data
/// set. Saved states hold it, so it must not change.
uint64_t fingerprint(const SampleIndex& samples, const Classes& classes) {
  Hash hash;
  for (int64_t index = 0; index < samples.size(); ++index) {
    const std::string key = samples.key(index);
    hash.add(std::string_view(key).substr(key.rfind('/') + 1));
    hash.add(classes.sorted_number(samples.label(index)).value_or(0));
  }
  return hash.value();
}

uint64_t first_seed(const Pipeline& pipeline, const LoaderOptions& options) {
  if (const auto given = options.seed ? options.seed : pipeline.options().seed) return *given;
  // Ranks must agree on the order, and have no way to tell each other what they drew.
  return options.world_size > 1 ? 0 : system_seed();
}

}  // namespace

class Loader::Impl {
 public:
  /// `argument` is the index's options, or else the labels of the sources.
  template <class Argument>
  Impl(const Pipeline& pipeline, const LoaderOptions& options, std::span<const fs::path> sources,
       const Argument& argument)
      : options_(checked(options, pipeline)),
        samples_(not_empty(SampleIndex(names_of(sources), argument), sources)),
        classes_(samples_.class_names(), options.classes),
        fingerprint_(fingerprint(samples_, classes_)),
        order_(samples_.size(), options_),
        adopts_seed_(!pipeline.options().seed),
        pipeline_(pipeline),
        maker_(samples_, pipeline_, options) {
    set_seed(first_seed(pipeline, options));
  }
  ~Impl() { stop(); }
  Impl(const Impl&) = delete;
  Impl& operator=(const Impl&) = delete;

  [[nodiscard]] const SampleIndex& samples() const { return samples_; }
  [[nodiscard]] const Classes& classes() const { return classes_; }
  [[nodiscard]] const SampleOrder& order() const { return order_; }
  [[nodiscard]] uint64_t epoch() const { return epoch_; }

  std::optional<Batch> next() {
    const Use use(user_);
    just_loaded_ = false;
    if (order_.batches_from(progress()) == 0) {
      go_to(epoch_ + 1, {});
      return std::nullopt;
    }
    try {
      Batch batch = options_.prefetch > 0 ? prefetcher().take() : make_batch(epoch_, progress());
      set_progress(order_.after_batch(progress()));
      return batch;
    } catch (...) {
      stop();
      throw;
    }
  }

  void set_epoch(uint64_t epoch) {
    const Use use(user_);
    if (just_loaded_ && epoch == epoch_) return;
    just_loaded_ = false;
    go_to(epoch, {});
  }

  [[nodiscard]] LoaderState state() const {
    const EpochProgress now = progress();
    return {.epoch = epoch_,
            .position = static_cast<uint64_t>(now.turn),
            .holds_back = now.holds_back,
            .samples = static_cast<uint64_t>(samples_.size()),
            .fingerprint = fingerprint_,
            .seed = seed_,
            .world_size = static_cast<uint64_t>(options_.world_size),
            .shuffle = options_.shuffle};
  }

  void load_state(std::string_view text) {
    const Use use(user_);
    const LoaderState saved = parse_state(text, state(), adopts_seed_);
    go_to(saved.epoch, {static_cast<int64_t>(saved.position), saved.holds_back});
    set_seed(saved.seed);
    just_loaded_ = true;
  }

 private:
  /// Refuses a second user. Waiting could hang, since the second may be the first's signal handler.
  class Use {
   public:
    /// `user` holds a mark of the process, since a fork may have left the first user behind.
    explicit Use(std::atomic<uint64_t>& user) : user_(user) {
      const uint64_t mark = fork_token() ^ 2;
      if (user_.exchange(mark) == mark) {
        fail("the loader is already in use; only one thread at a time may use it");
      }
    }
    ~Use() { user_ = 0; }
    Use(const Use&) = delete;
    Use& operator=(const Use&) = delete;

   private:
    std::atomic<uint64_t>& user_;
  };

  /// No batch may be under way. The user's pipeline is left as it was.
  void set_seed(uint64_t seed) {
    if (seed != pipeline_.seed()) {
      PipelineOptions options = pipeline_.options();
      options.seed = seed;
      pipeline_ = Pipeline(pipeline_.steps(), options);
    }
    seed_ = seed;
  }

  [[nodiscard]] EpochProgress progress() const {
    const int64_t packed = progress_;
    return {packed / 2, packed % 2 == 1};
  }
  void set_progress(EpochProgress now) { progress_ = 2 * now.turn + (now.holds_back ? 1 : 0); }

  Batch make_batch(uint64_t epoch, EpochProgress from) {
    const std::vector<uint64_t> indices = order_.batch(seed_, epoch, from);
    std::vector<int64_t> labels;
    if (classes_.number(samples_.label(0))) {
      for (const uint64_t index : indices) {
        labels.push_back(classes_.number(samples_.label(static_cast<int64_t>(index))).value_or(0));
      }
    }
    return maker_.make(indices, labels, epoch);
  }

  Prefetcher& prefetcher() {
    if (prefetcher_ && prefetcher_->is_inherited()) stop();
    if (!prefetcher_) {
      // A child that was forked while the other thread first set these up would wait for ever.
      max_buffer_bytes();
      idle_pool_bytes();
      const auto make = [this, epoch = epoch_.load(), from = progress()]() mutable {
        return make_batch(epoch, std::exchange(from, order_.after_batch(from)));
      };
      prefetcher_ =
          std::make_unique<Prefetcher>(make, order_.batches_from(progress()), options_.prefetch);
    }
    return *prefetcher_;
  }

  void stop() {
    if (prefetcher_ && prefetcher_->is_inherited()) std::ignore = prefetcher_.release();
    prefetcher_.reset();
  }

  void go_to(uint64_t epoch, EpochProgress to) {
    stop();
    set_progress(to);
    epoch_ = epoch;
  }

  LoaderOptions options_;
  SampleIndex samples_;
  Classes classes_;
  uint64_t fingerprint_;
  SampleOrder order_;
  bool adopts_seed_;
  Pipeline pipeline_;
  BatchMaker maker_;
  // Any thread may read these three, to save the state.
  std::atomic<uint64_t> seed_{0};
  std::atomic<uint64_t> epoch_{0};
  std::atomic<int64_t> progress_{0};
  bool just_loaded_ = false;
  std::atomic<uint64_t> user_{0};
  std::unique_ptr<Prefetcher> prefetcher_;
};

Loader::Loader(const std::vector<fs::path>& sources, const Pipeline& pipeline,
               const LoaderOptions& options)
    : impl_(std::make_unique<Impl>(pipeline, options, sources,
                                   SampleIndexOptions{.labels = Labels::kRequired})) {}

Loader::Loader(const std::vector<fs::path>& files, std::span<const int64_t> labels,
               const Pipeline& pipeline, const LoaderOptions& options)
    : impl_(std::make_unique<Impl>(pipeline, options, files, labels)) {}

Loader::Loader(const std::vector<fs::path>& files, std::span<const std::string> labels,
               const Pipeline& pipeline, const LoaderOptions& options)
    : impl_(std::make_unique<Impl>(pipeline, options, files, labels)) {}

Loader::~Loader() = default;
Loader::Loader(Loader&& other) noexcept = default;
Loader& Loader::operator=(Loader&& other) noexcept = default;

int64_t Loader::size() const { return impl_->order().batches_from({}); }

const std::vector<std::string>& Loader::classes() const { return impl_->classes().names(); }

std::string Loader::key(size_t position) const {
  const SampleIndex& samples = impl_->samples();
  if (std::cmp_greater_equal(position, samples.size())) {
    fail("position is {}, but there are {} samples", position, samples.size());
  }
  return samples.key(static_cast<int64_t>(position));
}

std::optional<Batch> Loader::next() { return impl_->next(); }

uint64_t Loader::epoch() const { return impl_->epoch(); }

void Loader::set_epoch(uint64_t epoch) { impl_->set_epoch(epoch); }

std::string Loader::state() const { return format_state(impl_->state()); }

void Loader::load_state(std::string_view state) { impl_->load_state(state); }

}  // namespace pixlane
