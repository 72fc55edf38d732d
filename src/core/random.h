// Counter-based random numbers: a draw depends on who asks, never on what was drawn before.
//
// Users rely on draws staying the same across releases. Nothing here may change its results.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

namespace pixlane::detail {

/// Identifies one sample's draws.
struct RandomKey {
  uint64_t seed = 0;
  /// 0, except for unindexed calls on a copy of a pipeline in another process.
  uint64_t stream = 0;
  uint64_t epoch = 0;
  uint64_t index = 0;
};

/// Returns an unpredictable seed. It has 53 bits, so that JSON and floats keep it exactly.
uint64_t system_seed();

/// Philox4x64-10 (Salmon et al. 2011).
std::array<uint64_t, 4> philox(std::array<uint64_t, 4> counter, std::array<uint64_t, 2> key);

/// The draws of one random step for one sample.
class Random {
 public:
  /// `step` counts the random steps before this one, so other steps have no effect on it.
  Random(const RandomKey& key, uint64_t step)
      : key_{key.seed, key.stream}, counter_{0, step, key.index, key.epoch} {}

  uint64_t bits();
  /// Uniform in [low, high).
  double uniform(double low = 0, double high = 1);
  /// Uniform in 0..count-1.
  int64_t below(int64_t count);
  /// With a mean of 0 and a deviation of 1.
  double normal();
  /// The numbers 0..count-1, in any order alike.
  std::vector<int64_t> permutation(int64_t count);

 private:
  std::array<uint64_t, 2> key_;
  std::array<uint64_t, 4> counter_;
  std::array<uint64_t, 4> block_{};
  uint64_t drawn_ = 0;
};

}  // namespace pixlane::detail
