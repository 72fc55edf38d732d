// Parallel work whose results are taken in order, in memory that does not grow with their number.
#pragma once

#include <mutex>
#include <optional>
#include <utility>
#include <vector>

#include "core/threads.h"
#include "core/turns.h"

namespace pixlane::detail {

/// For each i below `count`: `produce(i)` runs on any thread; then `commit(i, result)` runs in
/// order, one at a time, and should be brief; then `finish(result)` runs on any thread.
template <class Produce, class Commit, class Finish>
void ordered_for(int64_t count, int threads, const Produce& produce, const Commit& commit,
                 const Finish& finish) {
  using Result = decltype(produce(int64_t{}));
  // The window is wide enough that one slow item seldom holds the others up.
  const int64_t window = int64_t{4} * usable_threads(threads);
  std::vector<std::optional<Result>> waiting(window);
  std::mutex mutex;
  Turns commits;
  int64_t next = 0;

  parallel_for(count, threads, [&](int64_t index) {
    commits.wait_for(index + 1 - window);
    Result result = produce(index);

    std::vector<Result> committed;
    std::unique_lock lock(mutex);
    waiting[index % window] = std::move(result);
    for (; waiting[next % window]; ++next) {
      committed.push_back(*std::exchange(waiting[next % window], std::nullopt));
      commit(next, committed.back());
    }
    lock.unlock();
    commits.pass(std::ssize(committed));
    for (const Result& item : committed) finish(item);
  });
}

}  // namespace pixlane::detail
