#include "core/random.h"

#include <cmath>
#include <numbers>
#include <random>

namespace pixlane::detail {
namespace {

uint64_t high_product(uint64_t a, uint64_t b) {
  return static_cast<uint64_t>((static_cast<__uint128_t>(a) * b) >> 64);
}

}  // namespace

std::array<uint64_t, 4> philox(std::array<uint64_t, 4> counter, std::array<uint64_t, 2> key) {
  constexpr uint64_t kMultiplier0 = 0xD2E7470EE14C6C93;
  constexpr uint64_t kMultiplier1 = 0xCA5A826395121157;
  for (int round = 0; round < 10; ++round) {
    counter = {
        high_product(kMultiplier1, counter[2]) ^ counter[1] ^ key[0], kMultiplier1 * counter[2],
        high_product(kMultiplier0, counter[0]) ^ counter[3] ^ key[1], kMultiplier0 * counter[0]};
    key[0] += 0x9E3779B97F4A7C15;
    key[1] += 0xBB67AE8584CAA73B;
  }
  return counter;
}

uint64_t system_seed() {
  std::random_device system;
  return (uint64_t{system()} << 32 | system()) >> 11;
}

uint64_t Random::bits() {
  if (drawn_ % 4 == 0) {
    counter_[0] = drawn_ / 4;
    block_ = philox(counter_, key_);
  }
  return block_[drawn_++ % 4];
}

double Random::uniform(double low, double high) {
  return low + (high - low) * (static_cast<double>(bits() >> 11) * 0x1p-53);
}

int64_t Random::below(int64_t count) {
  // The bias is under count / 2^64.
  return static_cast<int64_t>(high_product(bits(), static_cast<uint64_t>(count)));
}

double Random::normal() {
  const double radius = std::sqrt(-2 * std::log(1 - uniform()));
  return radius * std::cos(uniform(0, 2 * std::numbers::pi));
}

std::vector<int64_t> Random::permutation(int64_t count) {
  std::vector<int64_t> order(count);
  for (int64_t i = 0; i < count; ++i) {
    order[i] = i;
    std::swap(order[i], order[below(i + 1)]);
  }
  return order;
}

}  // namespace pixlane::detail
