#include "pipeline/loader/sample_order.h"

#include <algorithm>
#include <bit>

#include "core/numbers.h"
#include "core/random.h"

namespace pixlane::detail {
namespace {

/// A Feistel network permutes the numbers of some width. Applied until the result is below `count`,
/// it permutes those (Black and Rogaway 2002).
uint64_t permuted(uint64_t index, uint64_t count, uint64_t seed, uint64_t epoch) {
  constexpr uint64_t kStream = 0x73687566666C65;  // Apart from the random steps' draws.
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

int64_t SampleOrder::size() const {
  return divide_up(samples_ - (options_.pad_shards ? 0 : std::min(options_.rank, samples_)),
                   options_.world_size);
}

int64_t SampleOrder::at(uint64_t epoch, int64_t turn) const {
  const int64_t place = (turn * options_.world_size + options_.rank) % samples_;
  return options_.shuffle ? static_cast<int64_t>(permuted(place, samples_, seed_, epoch)) : place;
}

int64_t SampleOrder::batch_length(int64_t turn) const {
  const int64_t length = std::clamp<int64_t>(size() - turn, 0, options_.batch_size);
  return options_.drop_last && length < options_.batch_size ? 0 : length;
}

}  // namespace pixlane::detail
