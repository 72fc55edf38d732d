#include "core/threads.h"

#include <algorithm>
#include <atomic>
#include <charconv>
#include <chrono>
#include <condition_variable>
#include <exception>
#include <memory>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

#include "core/fail.h"
#include "core/interrupt.h"
#include "core/once.h"
#include "core/os/machine.h"
#include "core/text.h"
#include "pixlane/runtime.h"

namespace pixlane {
namespace detail {
namespace {

/// Inside a task this is the task's share of its job's threads. Elsewhere it is 0.
constinit thread_local int task_threads = 0;

/// One call of parallel_for. It lives on the caller's stack.
class Job {
 public:
  Job(int64_t count, int threads_each, FunctionRef<void(int64_t)> task)
      : count_(count), threads_each_(threads_each), task_(task) {}

  /// Runs tasks until none is left.
  void work() noexcept {
    const int outer_threads = std::exchange(task_threads, threads_each_);
    guarded([this] {
      const auto stop_if_failed = [this] {
        if (failed_.load(std::memory_order_relaxed)) throw Abandoned();
      };
      const InterruptScope scope(stop_if_failed);
      for (int64_t index = next_++; index < count_; index = next_++) {
        InterruptScope::poll();
        task_(index);
      }
    });
    task_threads = outer_threads;
  }

  /// Runs `body`, and fails the job if it throws.
  void guarded(FunctionRef<void()> body) noexcept {
    try {
      body();
    } catch (...) {
      if (!failed_.exchange(true)) error_ = std::current_exception();
    }
  }

  [[nodiscard]] bool failed() const { return failed_; }
  void rethrow() const {
    if (error_) std::rethrow_exception(error_);
  }

  // Guarded by the pool's mutex.
  int helpers_wanted = 0;
  int helpers_working = 0;

 private:
  /// Unwinds a task whose job has already failed, so it is never the one rethrown.
  struct Abandoned : std::exception {};

  int64_t count_;
  int threads_each_;
  FunctionRef<void(int64_t)> task_;
  std::atomic<int64_t> next_{0};
  std::atomic<bool> failed_{false};
  std::exception_ptr error_;
};

/// The pool is never destroyed and its threads are never joined, because they may be parked when
/// the process exits.
class ThreadPool {
 public:
  /// `workers` is how many the job and those nested in it may need together.
  void run(Job& job, int helpers, int workers) {
    {
      const std::scoped_lock lock(mutex_);
      grow(workers);
      job.helpers_wanted = helpers;
      open_.push_back(&job);
    }
    for (int i = 0; i < helpers; ++i) work_arrived_.notify_one();
    job.work();

    std::unique_lock lock(mutex_);
    std::erase(open_, &job);
    while (!helper_left_.wait_for(lock, std::chrono::milliseconds(20),
                                  [&] { return job.helpers_working == 0; })) {
      if (job.failed()) continue;
      lock.unlock();
      job.guarded([] { InterruptScope::poll(); });
      lock.lock();
    }
  }

 private:
  void grow(int workers) {
    try {
      for (; workers_ < workers; ++workers_) start_thread([this] { serve(); }).detach();
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): fewer threads will do.
    }
  }

  [[noreturn]] void serve() {
    std::unique_lock lock(mutex_);
    for (;;) {
      work_arrived_.wait(lock, [this] { return !open_.empty(); });
      Job& job = *open_.front();
      ++job.helpers_working;
      if (--job.helpers_wanted == 0) open_.erase(open_.begin());
      lock.unlock();
      job.work();
      lock.lock();
      if (--job.helpers_working == 0) helper_left_.notify_all();
    }
  }

  std::mutex mutex_;
  std::condition_variable work_arrived_;
  std::condition_variable helper_left_;
  std::vector<Job*> open_;  // Jobs that want more helpers.
  int workers_ = 0;
};

constinit std::atomic<ThreadPool*> current_pool{nullptr};
constinit std::atomic<int> chosen_threads{0};
constinit std::atomic<uint64_t> token{0};

// A forked child has none of the pool's threads, and the pool's mutex may be held for ever, so the
// child abandons the pool. A child is usually one of many workers, so it defaults to one thread.
void start_afresh() noexcept {
  current_pool = nullptr;
  chosen_threads = 0;
  token = system_entropy(token) | 1;
}

// NOLINTNEXTLINE(bugprone-throwing-static-initialization): only if loading has used all memory.
[[maybe_unused]] const bool kHandlesForks = (on_fork(nullptr, nullptr, start_afresh), true);

ThreadPool& pool() {
  ThreadPool* existing = current_pool;
  if (existing != nullptr) return *existing;
  auto fresh = std::make_unique<ThreadPool>();
  return current_pool.compare_exchange_strong(existing, fresh.get()) ? *fresh.release() : *existing;
}

int automatic_threads() {
  const std::string_view text = environment_variable("PIXLANE_THREADS");
  if (text.empty()) return std::min(available_processors(), kMaxThreads);
  int threads = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), threads);
  if (error != std::errc() || end != text.data() + text.size() || threads < 1 ||
      threads > kMaxThreads) {
    fail("PIXLANE_THREADS is {}; it must be a whole number from 1 to {}", quote(text), kMaxThreads);
  }
  return threads;
}

}  // namespace

void parallel_for(int64_t count, int threads, FunctionRef<void(int64_t)> task) {
  threads = usable_threads(threads);
  const auto runners = static_cast<int>(std::min<int64_t>(count, threads));
  if (runners <= 1) {
    for (int64_t index = 0; index < count; ++index) {
      InterruptScope::poll();
      task(index);
    }
    return;
  }
  Job job(count, threads / runners, task);
  pool().run(job, runners - 1, threads - 1);
  job.rethrow();
}

int usable_threads(int requested) {
  if (task_threads > 0) return requested > 0 ? std::min(requested, task_threads) : task_threads;
  return requested > 0 ? requested : get_threads();
}

void check_threads(int64_t threads) {
  if (threads < 0 || threads > kMaxThreads) {
    fail("threads is {}; it must be from 1 to {}, or 0 for the default", threads, kMaxThreads);
  }
}

uint64_t fork_token() { return token; }

}  // namespace detail

void set_threads(int threads) {
  detail::check_threads(threads);
  detail::chosen_threads = threads;
}

int get_threads() {
  if (const int chosen = detail::chosen_threads; chosen > 0) return chosen;
  if (detail::fork_token() != 0) return 1;
  return detail::made_once([] { return detail::automatic_threads(); });
}

}  // namespace pixlane
