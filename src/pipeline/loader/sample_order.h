// Which samples a rank takes in each batch. The order is computed, so it needs no memory.
//
// Users rely on orders staying the same across releases.
#pragma once

#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "pixlane/loader.h"

namespace pixlane::detail {

/// Returns the place of `index` in a random order of the numbers below `count`.
uint64_t permuted(uint64_t index, uint64_t count, uint64_t seed, uint64_t epoch);

/// Returns the running sums of the samples' weights, or throws if they are not weights.
std::vector<double> running_weights(std::span<const double> weights, int64_t samples);
/// Returns weights that add up to 1 for each class.
std::vector<double> balancing_weights(std::span<const int64_t> labels);

/// How far an epoch has got. It is the same on every rank.
struct EpochProgress {
  int64_t turn = 0;  ///< This is the sum of the batch sizes so far, even if a batch was short.
  /// Whether the ranks with a sample fewer have kept their last sample for a further batch.
  bool holds_back = false;
};

/// Ranks must have equal numbers of batches, or a job that waits for them all will hang. Take 33
/// samples, two ranks and batches of 16. The first rank has batches of 16 and 1. The second has
/// only 16 samples, so it holds one back, and has batches of 15 and 1.
class SampleOrder {
 public:
  enum class Dealing : uint8_t {
    kShuffled,  ///< The ranks take turns, in an order that is shuffled if the options say so.
    kInTurn,    ///< The ranks take turns along a stream.
    kInRuns,    ///< Each rank takes one stretch of a stream, and so needs only some of its parts.
  };

  /// `weight_sums` is empty, or else from `running_weights`. The arguments must outlive the object.
  SampleOrder(int64_t samples, const LoaderOptions& options, Dealing dealing = Dealing::kShuffled,
              std::span<const double> weight_sums = {});

  /// Returns how many batches this rank has from `progress` to the end of the epoch.
  [[nodiscard]] int64_t batches_from(EpochProgress progress) const;
  /// Returns the places of the next batch in the epoch of all the ranks.
  [[nodiscard]] std::vector<uint64_t> places(EpochProgress progress) const;
  /// Returns the positions in the data set of the samples in the next batch.
  [[nodiscard]] std::vector<uint64_t> batch(uint64_t seed, uint64_t epoch,
                                            EpochProgress progress) const;
  [[nodiscard]] EpochProgress after_batch(EpochProgress progress) const;
  /// Returns the start and the end of the stretch of a stream that this rank takes its samples
  /// from.
  [[nodiscard]] std::pair<int64_t, int64_t> stretch() const;

 private:
  int64_t samples_;
  const LoaderOptions& options_;
  Dealing dealing_;
  std::span<const double> weight_sums_;
  int64_t size_;    // This rank has so many samples in an epoch.
  bool is_uneven_;  // Some ranks have a sample fewer than others.
  bool is_short_;   // This rank is one of those with fewer.
};

}  // namespace pixlane::detail
