// Letting the tasks of a `parallel_for` through a point in order.
#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <mutex>
#include <thread>

#include "core/interrupt.h"

namespace pixlane::detail {

/// A turn may last only some tens of microseconds, which is about what waking a thread takes. So a
/// thread stays awake at first while it waits.
class Turns {
 public:
  /// Returns once `turn` turns have been passed. It polls, so the wait ends if the task ahead has
  /// thrown.
  void wait_for(int64_t turn) {
    using namespace std::chrono_literals;
    const auto has_come = [&] { return passed_.load(std::memory_order_acquire) >= turn; };
    if (has_come()) return;
    const auto awake_until = std::chrono::steady_clock::now() + 500us;
    while (!has_come() && std::chrono::steady_clock::now() < awake_until) std::this_thread::yield();
    while (!has_come()) {
      InterruptScope::poll();
      std::unique_lock lock(mutex_);
      changed_.wait_for(lock, 2ms, has_come);
    }
  }

  void pass(int64_t turns = 1) {
    {
      const std::scoped_lock lock(mutex_);
      passed_.fetch_add(turns, std::memory_order_release);
    }
    changed_.notify_all();
  }

 private:
  std::atomic<int64_t> passed_{0};
  std::mutex mutex_;
  std::condition_variable changed_;
};

}  // namespace pixlane::detail
