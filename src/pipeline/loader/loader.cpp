#include "pixlane/loader.h"

#include <atomic>

#include "core/buffer.h"
#include "core/fail.h"
#include "core/numbers.h"
#include "core/threads.h"
#include "datasets/data_set.h"
#include "pipeline/loader/batch_maker.h"
#include "pipeline/loader/prefetcher.h"
#include "pipeline/loader/sample_order.h"
#include "pipeline/loader/state.h"

namespace pixlane {

using namespace detail;

namespace {

namespace fs = std::filesystem;

LoaderOptions checked(const LoaderOptions& options) {
  const auto check = [](std::string_view name, int64_t value, int64_t least, int64_t most) {
    if (value < least || value > most) {
      fail("{} is {}; it must be from {} to {}", name, value, least, most);
    }
  };
  check("batch_size", options.batch_size, 1, INT32_MAX);
  check("world_size", options.world_size, 1, INT32_MAX);
  check("rank", options.rank, 0, options.world_size - 1);
  check("cache_bytes", options.cache_bytes, 0, INT64_MAX);
  check("prefetch", options.prefetch, 0, 1024);
  return options;
}

}  // namespace

class Loader::Impl {
 public:
  template <class... Sources>
  Impl(const Pipeline& pipeline, const LoaderOptions& options, const Sources&... sources)
      : options_(checked(options)),
        pipeline_(pipeline),
        data_(sources...),
        order_(data_.size(), options, pipeline.seed()),
        maker_(data_, pipeline_, options),
        identity_{.samples = static_cast<uint64_t>(data().size()),
                  .fingerprint = data().fingerprint(),
                  .seed = pipeline.seed(),
                  .world_size = static_cast<uint64_t>(options.world_size),
                  .shuffle = options.shuffle} {}
  ~Impl() { stop(); }
  Impl(const Impl&) = delete;
  Impl& operator=(const Impl&) = delete;

  [[nodiscard]] const DataSet& data() const { return data_; }
  [[nodiscard]] uint64_t epoch() const { return epoch_; }

  [[nodiscard]] int64_t batches_from(int64_t turn) const {
    const int64_t left = std::max<int64_t>(order_.size() - turn, 0);
    return options_.drop_last ? left / options_.batch_size : divide_up(left, options_.batch_size);
  }

  std::optional<Batch> next() {
    const Use use(user_);
    just_loaded_ = false;
    if (order_.batch_length(turn_) == 0) {
      go_to(epoch_ + 1, 0);
      return std::nullopt;
    }
    try {
      Batch batch = options_.prefetch > 0 ? prefetcher().take() : make_batch(epoch_, turn_);
      turn_ += options_.batch_size;  // Even after a short batch, so that all ranks agree.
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
    go_to(epoch, 0);
  }

  [[nodiscard]] std::string state() const {
    LoaderState state = identity_;
    state.epoch = epoch_;
    state.position = turn_;
    return format_state(state);
  }

  void load_state(std::string_view text) {
    const Use use(user_);
    const LoaderState state = parse_state(text, identity_);
    go_to(state.epoch, static_cast<int64_t>(state.position));
    just_loaded_ = true;
  }

 private:
  /// Refuses a second user rather than waiting, since that may be a signal handler of the first.
  class Use {
   public:
    /// It holds a mark of the process, since the user may be a thread that a fork has left behind.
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

  Batch make_batch(uint64_t epoch, int64_t turn) {
    std::vector<uint64_t> indices(order_.batch_length(turn));
    for (uint64_t& index : indices) index = order_.at(epoch, turn++);
    return maker_.make(indices, epoch);
  }

  Prefetcher& prefetcher() {
    if (prefetcher_ && prefetcher_->is_inherited()) stop();
    if (!prefetcher_) {
      // A child that was forked while the other thread first set these up would wait for ever.
      max_buffer_bytes();
      idle_pool_bytes();
      const auto make = [this, epoch = epoch_.load(), turn = turn_.load()]() mutable {
        return make_batch(epoch, std::exchange(turn, turn + options_.batch_size));
      };
      prefetcher_ = std::make_unique<Prefetcher>(make, batches_from(turn_), options_.prefetch);
    }
    return *prefetcher_;
  }

  void stop() {
    if (prefetcher_ && prefetcher_->is_inherited()) std::ignore = prefetcher_.release();
    prefetcher_.reset();
  }

  void go_to(uint64_t epoch, int64_t turn) {
    stop();
    turn_ = turn;
    epoch_ = epoch;
  }

  LoaderOptions options_;
  Pipeline pipeline_;
  DataSet data_;
  SampleOrder order_;
  BatchMaker maker_;
  LoaderState identity_;
  std::atomic<uint64_t> epoch_{0};
  std::atomic<int64_t> turn_{0};  // How many samples of the epoch have been handed over.
  bool just_loaded_ = false;
  std::atomic<uint64_t> user_{0};
  std::unique_ptr<Prefetcher> prefetcher_;
};

Loader::Loader(const std::vector<fs::path>& sources, const Pipeline& pipeline,
               const LoaderOptions& options)
    : impl_(std::make_unique<Impl>(pipeline, options, sources)) {}

Loader::Loader(const std::vector<fs::path>& files, std::span<const int64_t> labels,
               const Pipeline& pipeline, const LoaderOptions& options)
    : impl_(std::make_unique<Impl>(pipeline, options, files, labels)) {}

Loader::~Loader() = default;
Loader::Loader(Loader&& other) noexcept = default;
Loader& Loader::operator=(Loader&& other) noexcept = default;

int64_t Loader::size() const { return impl_->batches_from(0); }

const std::vector<std::string>& Loader::classes() const { return impl_->data().classes(); }

std::string Loader::key(size_t position) const {
  const DataSet& data = impl_->data();
  if (std::cmp_greater_equal(position, data.size())) {
    fail("position is {}, but there are {} samples", position, data.size());
  }
  return data.key(static_cast<int64_t>(position));
}

std::optional<Batch> Loader::next() { return impl_->next(); }

uint64_t Loader::epoch() const { return impl_->epoch(); }

void Loader::set_epoch(uint64_t epoch) { impl_->set_epoch(epoch); }

std::string Loader::state() const { return impl_->state(); }

void Loader::load_state(std::string_view state) { impl_->load_state(state); }

}  // namespace pixlane
