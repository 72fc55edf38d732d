#include "pipeline/loader/sample_order.h"

#include <algorithm>
#include <bit>
#include <cfloat>
#include <cmath>
#include <unordered_map>

#include "core/fail.h"
#include "core/numbers.h"
#include "core/random.h"

namespace pixlane::detail {

/// A Feistel network permutes all the numbers of some width, and is applied until its result is
/// below `count` (Black and Rogaway 2002).
uint64_t permuted(uint64_t index, uint64_t count, uint64_t seed, uint64_t epoch) {
  constexpr uint64_t kStream = 0x73687566666C65;  // No random step draws from this stream.
  constexpr uint64_t kRounds = 8;
  // Narrower halves would favour some orders of a few samples.
  const int half = std::max(4, (static_cast<int>(std::bit_width(count - 1)) + 1) / 2);
  const uint64_t mask = (uint64_t{1} << half) - 1;
  for (;;) {
    for (uint64_t round = 0; round < kRounds; ++round) {
      const uint64_t low = index & mask;
      index = low << half |
              ((index >> half ^ philox({low, round, 0, epoch}, {seed, kStream})[0]) & mask);
    }
    if (index < count) return index;
  }
}

std::vector<double> running_weights(std::span<const double> weights, int64_t samples) {
  if (std::ssize(weights) != samples) {
    fail("there are {} weights for {} samples", weights.size(), samples);
  }
  std::vector<double> sums;
  sums.reserve(weights.size());
  double sum = 0;
  for (const double weight : weights) {
    sum += weight;
    if (weight < 0 || !std::isfinite(sum)) {
      fail("weight {} is {}; it must be a finite number, and not negative", sums.size(), weight);
    }
    sums.push_back(sum);
  }
  if (sum < DBL_MIN) fail("every weight is 0");
  return sums;
}

std::vector<double> balancing_weights(std::span<const int64_t> labels) {
  if (labels.empty()) {
    fail("balancing needs each sample's class, and the source does not give them");
  }
  std::unordered_map<int64_t, double> counts;
  for (const int64_t label : labels) ++counts[label];
  std::vector<double> weights;
  weights.reserve(labels.size());
  for (const int64_t label : labels) weights.push_back(1 / counts[label]);
  return weights;
}

SampleOrder::SampleOrder(int64_t samples, const LoaderOptions& options, Dealing dealing,
                         std::span<const double> weight_sums)
    : samples_(samples),
      options_(options),
      dealing_(dealing),
      weight_sums_(weight_sums),
      size_(samples / options.world_size),
      is_uneven_(samples % options.world_size != 0 && !options.pad_shards && !options.drop_last),
      is_short_(is_uneven_ && options.rank >= samples % options.world_size) {
  // With `drop_last`, a sample that other ranks lack must not complete a batch.
  if (options.pad_shards || (is_uneven_ && !is_short_)) {
    size_ = divide_up(samples, options.world_size);
  }
}

int64_t SampleOrder::batches_from(EpochProgress progress) const {
  const int64_t size = options_.batch_size;
  const int64_t left = std::max<int64_t>(size_ - progress.turn, 0);
  if (options_.drop_last) return left / size;
  const bool holds_back = progress.holds_back || (size > 1 && left > 0 && left % size == 0);
  return divide_up(left, size) + (is_short_ && holds_back ? 1 : 0);
}

EpochProgress SampleOrder::after_batch(EpochProgress progress) const {
  const int64_t turn = progress.turn + options_.batch_size;
  return {turn, is_uneven_ && options_.batch_size > 1 && turn == samples_ / options_.world_size};
}

std::pair<int64_t, int64_t> SampleOrder::stretch() const {
  if (dealing_ != Dealing::kInRuns) return {0, INT64_MAX};
  const int64_t ranks = options_.world_size;
  const int64_t first =
      options_.rank * (samples_ / ranks) + std::min(options_.rank, samples_ % ranks);
  return {first, std::min(first + size_, samples_)};
}

std::vector<uint64_t> SampleOrder::places(EpochProgress progress) const {
  const auto taken = [&](EpochProgress at) {
    return std::min(at.turn, size_) - (is_short_ && at.holds_back ? 1 : 0);
  };
  const int64_t end = taken(after_batch(progress));
  const int64_t ranks = options_.world_size;
  const int64_t run = stretch().first;
  std::vector<uint64_t> all;
  for (int64_t turn = taken(progress); turn < end; ++turn) {
    all.push_back((dealing_ == Dealing::kInRuns ? run + turn : turn * ranks + options_.rank) %
                  samples_);
  }
  return all;
}

std::vector<uint64_t> SampleOrder::batch(uint64_t seed, uint64_t epoch,
                                         EpochProgress progress) const {
  constexpr uint64_t kStream = 0x77656967687473;  // No random step draws from this stream.
  std::vector<uint64_t> positions = places(progress);
  for (uint64_t& place : positions) {
    if (!weight_sums_.empty()) {
      const uint64_t bits = philox({place, 0, 0, epoch}, {seed, kStream})[0] >> 11;
      // It is above 0 and at most the total, so a sample of no weight is never found.
      const double drawn = static_cast<double>(bits + 1) * 0x1p-53 * weight_sums_.back();
      place = std::ranges::lower_bound(weight_sums_, drawn) - weight_sums_.begin();
    } else if (options_.shuffle && dealing_ == Dealing::kShuffled) {
      place = permuted(place, samples_, seed, epoch);
    }
  }
  return positions;
}

}  // namespace pixlane::detail
