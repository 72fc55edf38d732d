// Which sample a rank takes when. It needs no memory, however many there are.
//
// Users rely on orders staying the same across releases. Nothing here may change its results.
#pragma once

#include <cstdint>

#include "pixlane/loader.h"

namespace pixlane::detail {

class SampleOrder {
 public:
  SampleOrder(int64_t samples, const LoaderOptions& options, uint64_t seed)
      : samples_(samples), options_(options), seed_(seed) {}

  /// How many samples the rank takes in an epoch, counting any that `drop_last` leaves out.
  [[nodiscard]] int64_t size() const;
  /// The position in the data set of the rank's sample number `turn`.
  [[nodiscard]] int64_t at(uint64_t epoch, int64_t turn) const;
  /// How many samples the batch that starts at `turn` has. 0 is the end of the epoch.
  [[nodiscard]] int64_t batch_length(int64_t turn) const;

 private:
  int64_t samples_;
  LoaderOptions options_;
  uint64_t seed_;
};

}  // namespace pixlane::detail
