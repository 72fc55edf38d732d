// The plans of images that stay on a device. Without these, the host would take longer to plan each
// image of a batch than a GPU takes to run a simple kernel on it.
#pragma once

#include <deque>
#include <mutex>

#include "exec/batches.h"
#include "pipeline/prepare.h"

namespace pixlane::detail {

/// It serves one list of steps, none of them random. Threads may share it.
class PlanCache {
 public:
  /// Returns null if no image of this shape, and with the same word on alpha, has been planned.
  const ResultInfo* result_for(const ImageView& image) {
    const Entry* entry = find([&](const RecordedJobs& jobs) {
      return jobs.in.shape == image.shape && jobs.in.alpha == image.alpha;
    });
    return entry != nullptr ? &entry->result : nullptr;
  }
  /// Returns null if no jobs suit these two views.
  const RecordedJobs* jobs_for(const ImageView& in, const ImageView& out) {
    const Entry* entry = find([&](const RecordedJobs& jobs) { return jobs.suit(in, out); });
    return entry != nullptr ? &entry->jobs : nullptr;
  }

  bool has_room() {
    const std::scoped_lock lock(mutex_);
    return entries_.size() < kMostEntries;
  }
  void add(const ResultInfo& result, RecordedJobs jobs) {
    const std::scoped_lock lock(mutex_);
    entries_.push_back({result, std::move(jobs)});
  }

 private:
  /// Images of one shape can start at 16 alignments that jobs tell apart.
  static constexpr size_t kMostEntries = 16;

  struct Entry {
    ResultInfo result;
    RecordedJobs jobs;
  };

  template <class Test>
  const Entry* find(const Test& test) {
    const std::scoped_lock lock(mutex_);
    const auto found = std::ranges::find_if(entries_, test, &Entry::jobs);
    return found != entries_.end() ? &*found : nullptr;
  }

  std::mutex mutex_;
  std::deque<Entry> entries_;  // An entry never moves or changes.
};

}  // namespace pixlane::detail
