#include "pipeline/loader/epochs.h"

#include <bit>

#include "core/buffer.h"
#include "core/fail.h"
#include "core/hash.h"
#include "core/random.h"
#include "core/threads.h"
#include "pipeline/program.h"

namespace pixlane::detail {
namespace {

uint64_t first_seed(const Pipeline& pipeline, const LoaderOptions& options) {
  if (const auto given = options.seed ? options.seed : pipeline.options().seed) return *given;
  // Ranks must agree on the order, and have no way to tell each other what they drew.
  return options.world_size > 1 ? 0 : system_seed();
}

std::vector<double> weight_sums_of(Dataset& dataset, const LoaderOptions& options) {
  if (options.weights.empty() && !options.balances_classes) return {};
  if (dataset.facts().is_stream) {
    fail("weights need samples that can be read in any order, but these are read part by part");
  }
  return running_weights(
      options.balances_classes ? balancing_weights(dataset.labels()) : options.weights,
      dataset.facts().size.value_or(0));
}

uint64_t with_weights(uint64_t fingerprint, std::span<const double> sums) {
  if (sums.empty()) return fingerprint;
  Hash hash;
  hash.add(fingerprint);
  for (const double sum : sums) hash.add(std::rotl(std::bit_cast<uint64_t>(sum), 32));
  return hash.value();
}

}  // namespace

const LoaderOptions& checked(const LoaderOptions& options, const Pipeline& pipeline) {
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
  if (options.balances_classes && !options.weights.empty()) {
    fail("give either weights or balances_classes, but not both");
  }
  return options;  // NOLINT(bugprone-return-const-ref-from-parameter): it passes them on.
}

/// Refuses a second user. Waiting could hang, since the second may be the first's signal handler.
class Epochs::Use {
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

Epochs::Epochs(std::shared_ptr<Dataset> dataset, const Pipeline& pipeline,
               const LoaderOptions& options)
    : dataset_(std::move(dataset)),
      options_(options),
      weight_sums_(weight_sums_of(*dataset_, options)),
      fingerprint_(with_weights(dataset_->facts().fingerprint, weight_sums_)),
      adopts_seed_(!pipeline.options().seed),
      pipeline_(pipeline),
      maker_(*dataset_, pipeline_, options) {
  options_.weights = std::vector<double>();
  set_seed(first_seed(pipeline, options));
}

std::optional<int64_t> Epochs::size() const {
  const std::optional<int64_t> samples = dataset_->facts().size;
  return samples ? std::optional(order_of(*samples).batches_from({})) : std::nullopt;
}

std::optional<MadeBatch> Epochs::next() {
  const Use use(user_);
  just_loaded_ = false;
  try {
    std::optional<MadeBatch> made =
        options_.prefetch > 0 ? prefetcher().take() : make_batch(epoch_, progress());
    made ? set_progress(made->after) : go_to(epoch_ + 1, {});
    return made;
  } catch (...) {
    stop();
    throw;
  }
}

void Epochs::set_epoch(uint64_t epoch) {
  const Use use(user_);
  if (just_loaded_ && epoch == epoch_) return;
  just_loaded_ = false;
  go_to(epoch, {});
}

LoaderState Epochs::state() const {
  const EpochProgress now = progress();
  return {.epoch = epoch_,
          .position = static_cast<uint64_t>(now.turn),
          .holds_back = now.holds_back,
          .samples = static_cast<uint64_t>(dataset_->facts().size.value_or(0)),
          .fingerprint = fingerprint_,
          .seed = seed_,
          .world_size = static_cast<uint64_t>(options_.world_size),
          .shuffle = options_.shuffle};
}

void Epochs::load_state(std::string_view text) {
  const Use use(user_);
  const LoaderState saved = parse_state(text, state(), adopts_seed_);
  go_to(saved.epoch, {static_cast<int64_t>(saved.position), saved.holds_back});
  set_seed(saved.seed);
  just_loaded_ = true;
}

void Epochs::join(int64_t rank, int64_t world_size, uint64_t seed) {
  const Use use(user_);
  const bool is_alike = world_size == options_.world_size && seed == seed_;
  go_to(epoch_, is_alike ? progress() : EpochProgress());
  options_.rank = rank;
  options_.world_size = world_size;
  set_seed(seed);
}

void Epochs::set_seed(uint64_t seed) {
  if (seed != pipeline_.seed()) {
    PipelineOptions options = pipeline_.options();
    options.seed = seed;
    pipeline_ = Pipeline(pipeline_.steps(), options);
  }
  seed_ = seed;
}

EpochProgress Epochs::progress() const {
  const int64_t packed = progress_;
  return {packed / 2, packed % 2 == 1};
}

SampleOrder Epochs::order_of(int64_t samples) const {
  const Dataset::Facts& facts = dataset_->facts();
  using enum SampleOrder::Dealing;
  const auto of_stream = facts.size ? kInRuns : kInTurn;
  return {samples, options_, facts.is_stream ? of_stream : kShuffled, weight_sums_};
}

std::optional<MadeBatch> Epochs::make_batch(uint64_t epoch, EpochProgress from) {
  const int64_t start = steady_nanoseconds();
  const Dataset::Facts& facts = dataset_->facts();
  // A batch does not depend on an end that is further off than this.
  const auto enough = [&] { return (from.turn + options_.batch_size + 1) * options_.world_size; };
  const int64_t samples = facts.size ? *facts.size : dataset_->count_up_to(seed_, epoch, enough());
  if (samples == 0) fail("the source has no images");
  const SampleOrder order = order_of(samples);
  if (order.batches_from(from) == 0) return std::nullopt;
  const EpochProgress after = order.after_batch(from);
  const std::vector<uint64_t> places = order.batch(seed_, epoch, from);
  std::vector<uint64_t> upcoming;
  if (facts.looks_ahead && order.batches_from(after) > 0) {
    upcoming = order.batch(seed_, epoch, after);
  }
  const auto [first, end] = order.stretch();
  std::shared_ptr<Records> records = dataset_->fetch({seed_, epoch, places, upcoming, first, end});
  maker_.add_fetching(steady_nanoseconds() - start);
  // A sample that is drawn twice must not be augmented alike.
  const std::vector<uint64_t> draws = weight_sums_.empty() ? records->indices : order.places(from);
  return MadeBatch{maker_.make(*records, draws, epoch), std::move(records), after};
}

Prefetcher& Epochs::prefetcher() {
  if (prefetcher_ && prefetcher_->is_inherited()) stop();
  if (!prefetcher_) {
    // A child that was forked while the other thread first set these up would wait for ever.
    max_buffer_bytes();
    idle_pool_bytes();
    const auto make = [this, epoch = epoch_.load(), from = progress()]() mutable {
      std::optional<MadeBatch> made = make_batch(epoch, from);
      if (made) from = made->after;
      return made;
    };
    prefetcher_ = std::make_unique<Prefetcher>(make, options_.prefetch);
  }
  return *prefetcher_;
}

void Epochs::stop() {
  if (prefetcher_ && prefetcher_->is_inherited()) std::ignore = prefetcher_.release();
  prefetcher_.reset();
}

void Epochs::go_to(uint64_t epoch, EpochProgress to) {
  stop();
  set_progress(to);
  epoch_ = epoch;
}

}  // namespace pixlane::detail
