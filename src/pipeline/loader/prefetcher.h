// A thread that makes batches before they are asked for.
#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <exception>
#include <functional>
#include <mutex>
#include <thread>

#include "pipeline/loader/batch_maker.h"

namespace pixlane::detail {

class Prefetcher {
 public:
  using Make = std::function<std::optional<MadeBatch>()>;

  /// Calls `make` until it returns nothing or throws. At most `depth` batches are waiting or being
  /// made.
  Prefetcher(Make make, int64_t depth);
  /// Abandons the batch that is being made.
  ~Prefetcher();
  Prefetcher(const Prefetcher&) = delete;
  Prefetcher& operator=(const Prefetcher&) = delete;

  /// Returns what the next call of `make` gave, or throws its error. There must be one to come.
  std::optional<MadeBatch> take();
  /// Whether this is a prefetcher's thread, and its batch is no longer wanted.
  static bool is_abandoned();
  /// Whether the process has forked since. Then there is no thread, and this must not even be
  /// destroyed.
  [[nodiscard]] bool is_inherited() const;

 private:
  void work(const Make& make, int64_t depth) noexcept;

  uint64_t fork_token_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<std::optional<MadeBatch>> ready_;
  std::exception_ptr error_;
  std::atomic<bool> stopping_{false};
  std::thread thread_;
};

}  // namespace pixlane::detail
