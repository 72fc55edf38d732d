// A thread that makes batches before they are asked for.
#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <exception>
#include <functional>
#include <mutex>
#include <thread>

#include "pixlane/pipeline.h"

namespace pixlane::detail {

class Prefetcher {
 public:
  /// Calls `make` up to `count` times, and stops at its first error. At most `depth` batches are
  /// waiting or being made.
  Prefetcher(std::function<Batch()> make, int64_t count, int64_t depth);
  /// Abandons the batch that is being made.
  ~Prefetcher();
  Prefetcher(const Prefetcher&) = delete;
  Prefetcher& operator=(const Prefetcher&) = delete;

  /// The next batch, or its error. There must be one to come.
  Batch take();
  /// Whether the process has forked since. Then there is no thread, and this must not even be
  /// destroyed.
  [[nodiscard]] bool is_inherited() const;

 private:
  void work(const std::function<Batch()>& make, int64_t count, int64_t depth) noexcept;

  uint64_t fork_token_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Batch> ready_;
  std::exception_ptr error_;
  std::atomic<bool> stopping_{false};
  std::thread thread_;
};

}  // namespace pixlane::detail
