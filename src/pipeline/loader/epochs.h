// What a loader does with any data set: epochs, working ahead, and saving its place.
#pragma once

#include <atomic>

#include "pipeline/loader/batch_maker.h"
#include "pipeline/loader/prefetcher.h"
#include "pipeline/loader/sample_order.h"
#include "pipeline/loader/state.h"

namespace pixlane::detail {

/// Throws unless a loader can have these options.
const LoaderOptions& checked(const LoaderOptions& options, const Pipeline& pipeline);

/// Its functions are those of `Loader`.
class Epochs {
 public:
  Epochs(std::shared_ptr<Dataset> dataset, const Pipeline& pipeline, const LoaderOptions& options);
  ~Epochs() { stop(); }
  Epochs(const Epochs&) = delete;
  Epochs& operator=(const Epochs&) = delete;

  [[nodiscard]] const Dataset& dataset() const { return *dataset_; }
  /// Returns nothing if the number of samples is unknown.
  [[nodiscard]] std::optional<int64_t> size() const;
  [[nodiscard]] LoaderTimes times() const { return maker_.times(); }
  std::optional<MadeBatch> next();
  [[nodiscard]] uint64_t epoch() const { return epoch_; }
  void set_epoch(uint64_t epoch);
  [[nodiscard]] LoaderState state() const;
  void load_state(std::string_view text);
  /// Makes this another rank's loader, for a job that started after it was made. With another
  /// `world_size` or seed, the epoch starts again.
  void join(int64_t rank, int64_t world_size, uint64_t seed);

 private:
  class Use;

  /// No batch may be under way. The user's pipeline is left as it was.
  void set_seed(uint64_t seed);
  [[nodiscard]] EpochProgress progress() const;
  void set_progress(EpochProgress now) { progress_ = 2 * now.turn + (now.holds_back ? 1 : 0); }
  [[nodiscard]] SampleOrder order_of(int64_t samples) const;
  /// Returns nothing at the end of the epoch.
  std::optional<MadeBatch> make_batch(uint64_t epoch, EpochProgress from);
  Prefetcher& prefetcher();
  void stop();
  void go_to(uint64_t epoch, EpochProgress to);

  std::shared_ptr<Dataset> dataset_;
  LoaderOptions options_;
  std::vector<double> weight_sums_;
  uint64_t fingerprint_;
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

}  // namespace pixlane::detail
