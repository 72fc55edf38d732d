// Dijkstra's queue, as a ring of narrow buckets.
//
// A bucket's vertices are visited in the order in which they came, with no comparisons, and their
// memory can be asked for ahead. An edge that is shorter than a bucket can make that too early.
// What it improves goes to a heap and is visited again, in order, so no vertex is visited more than
// twice.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <queue>
#include <vector>

#include "core/interrupt.h"

namespace pixlane::detail {

struct Reached {
  float distance;
  int32_t vertex;

  /// For a heap that has the nearest on top.
  bool operator<(const Reached& other) const { return distance > other.distance; }
};

class Frontier {
 public:
  explicit Frontier(float typical_weight) : to_bucket_(kBucketsToAWeight / typical_weight) {}

  [[gnu::always_inline]] void add(Reached reached) {
    const int64_t bucket = bucket_of(reached);
    if (bucket > current_ && bucket < current_ + kRing) {
      ring_[bucket % kRing].push_back(reached);
      ++in_ring_;
    } else {
      add_to_heap(bucket > current_ ? far_ : late_, reached);
    }
  }

  /// Calls `visit(reached)`, which may add more, until there are none. Some will be out of date.
  /// `foresee(vertex)` comes a little before most visits.
  template <class Foresee, class Visit>
  [[gnu::always_inline]] void drain(const Foresee& foresee, const Visit& visit) {
    int64_t until_poll = kPollVisits;
    const auto take = [&](Reached reached) __attribute__((always_inline)) {
      if (--until_poll == 0) {
        until_poll = kPollVisits;
        InterruptScope::poll();
      }
      visit(reached);
    };
    do {
      std::vector<Reached>& bucket = ring_[current_ % kRing];
      for (size_t i = 0; i < bucket.size(); ++i) {
        if (i + kAhead < bucket.size()) foresee(bucket[i + kAhead].vertex);
        take(bucket[i]);
      }
      in_ring_ -= std::ssize(bucket);
      bucket.clear();
      while (!late_.empty()) take(pop(late_));
    } while (advance());
    current_ = 0;
  }

 private:
  using Heap = std::priority_queue<Reached>;

  static constexpr float kBucketsToAWeight = 8;
  static constexpr int64_t kRing = 256;
  static constexpr size_t kAhead = 6;
  static constexpr int64_t kPollVisits = int64_t{1} << 18;

  [[nodiscard]] int64_t bucket_of(Reached reached) const {
    return static_cast<int64_t>(std::min(reached.distance * to_bucket_, 1e18F));
  }
  [[gnu::noinline]] static void add_to_heap(Heap& heap, Reached reached) { heap.push(reached); }
  static Reached pop(Heap& heap) {
    const Reached top = heap.top();
    heap.pop();
    return top;
  }

  bool advance() {
    if (in_ring_ == 0 && far_.empty()) return false;
    if (in_ring_ == 0) current_ = bucket_of(far_.top());
    while (in_ring_ > 0 && ring_[current_ % kRing].empty()) ++current_;
    while (!far_.empty() && bucket_of(far_.top()) < current_ + kRing) add(pop(far_));
    return true;
  }

  float to_bucket_;
  int64_t current_ = 0;
  int64_t in_ring_ = 0;
  std::array<std::vector<Reached>, kRing> ring_;
  Heap late_;  // Of the current bucket.
  Heap far_;   // Past the ring.
};

}  // namespace pixlane::detail
