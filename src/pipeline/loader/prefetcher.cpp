#include "pipeline/loader/prefetcher.h"

#include <chrono>

#include "core/interrupt.h"
#include "core/threads.h"

namespace pixlane::detail {

namespace {

thread_local const std::atomic<bool>* is_stopping = nullptr;

}  // namespace

bool Prefetcher::is_abandoned() { return is_stopping != nullptr && *is_stopping; }

Prefetcher::Prefetcher(Make make, int64_t depth)
    : fork_token_(fork_token()),
      thread_(start_thread([this, make = std::move(make), depth] { work(make, depth); })) {}

Prefetcher::~Prefetcher() {
  {
    const std::scoped_lock lock(mutex_);
    stopping_ = true;
  }
  changed_.notify_all();
  thread_.join();
}

bool Prefetcher::is_inherited() const { return fork_token_ != fork_token(); }

void Prefetcher::work(const Make& make, int64_t depth) noexcept {
  is_stopping = &stopping_;
  struct Stopped : std::exception {};
  const auto check = [this] {
    if (stopping_) throw Stopped();
  };
  const InterruptScope scope(check);
  try {
    for (bool goes_on = true; goes_on;) {
      std::unique_lock lock(mutex_);
      changed_.wait(lock, [&] { return stopping_ || std::ssize(ready_) < depth; });
      lock.unlock();
      check();
      std::optional<MadeBatch> batch = make();
      goes_on = batch.has_value();
      lock.lock();
      ready_.push_back(std::move(batch));
      changed_.notify_all();
    }
  } catch (...) {
    const std::scoped_lock lock(mutex_);
    error_ = std::current_exception();
    changed_.notify_all();
  }
}

std::optional<MadeBatch> Prefetcher::take() {
  std::unique_lock lock(mutex_);
  while (!changed_.wait_for(lock, std::chrono::milliseconds(20),
                            [&] { return !ready_.empty() || error_; })) {
    lock.unlock();
    InterruptScope::poll();
    lock.lock();
  }
  if (ready_.empty()) std::rethrow_exception(error_);
  std::optional<MadeBatch> batch = std::move(ready_.front());
  ready_.pop_front();
  changed_.notify_all();
  return batch;
}

}  // namespace pixlane::detail
