#include "pipeline/loader/sample_order.h"

#include <algorithm>
#include <bit>

#include "core/numbers.h"
#include "core/random.h"

namespace pixlane::detail {
namespace {

/// Returns the place of `index` in a random order of the numbers below `count`. A Feistel network
/// permutes all the numbers of some width, and is applied until its result is below `count` (Black
/// and Rogaway 2002).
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

}  // namespace

SampleOrder::SampleOrder(int64_t samples, const LoaderOptions& options)
    : samples_(samples),
      options_(options),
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

std::vector<uint64_t> SampleOrder::batch(uint64_t seed, uint64_t epoch,
                                         EpochProgress progress) const {
  const auto taken = [&](EpochProgress at) {
    return std::min(at.turn, size_) - (is_short_ && at.holds_back ? 1 : 0);
  };
  const int64_t end = taken(after_batch(progress));
  std::vector<uint64_t> positions;
  for (int64_t turn = taken(progress); turn < end; ++turn) {
    const int64_t place = (turn * options_.world_size + options_.rank) % samples_;
    positions.push_back(options_.shuffle ? permuted(place, samples_, seed, epoch) : place);
  }
  return positions;
}

}  // namespace pixlane::detail
