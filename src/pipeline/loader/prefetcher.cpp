#include "pipeline/loader/prefetcher.h"

#include <chrono>

#include "core/interrupt.h"
#include "core/threads.h"

namespace pixlane::detail {

Prefetcher::Prefetcher(std::function<Batch()> make, int64_t count, int64_t depth)
    : fork_token_(fork_token()), thread_(start_thread([this, make = std::move(make), count, depth] {
        work(make, count, depth);
      })) {}

Prefetcher::~Prefetcher() {
  {
    const std::scoped_lock lock(mutex_);
    stopping_ = true;
  }
  changed_.notify_all();
  thread_.join();
}

bool Prefetcher::is_inherited() const { return fork_token_ != fork_token(); }

void Prefetcher::work(const std::function<Batch()>& make, int64_t count, int64_t depth) noexcept {
  struct Stopped : std::exception {};
  const auto check = [this] {
    if (stopping_) throw Stopped();
  };
  const InterruptScope scope(check);
  try {
    for (int64_t made = 0; made < count; ++made) {
      std::unique_lock lock(mutex_);
      changed_.wait(lock, [&] { return stopping_ || std::ssize(ready_) < depth; });
      lock.unlock();
      check();
      Batch batch = make();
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

Batch Prefetcher::take() {
  std::unique_lock lock(mutex_);
  while (!changed_.wait_for(lock, std::chrono::milliseconds(20),
                            [&] { return !ready_.empty() || error_; })) {
    lock.unlock();
    InterruptScope::poll();
    lock.lock();
  }
  if (ready_.empty()) std::rethrow_exception(error_);
  Batch batch = std::move(ready_.front());
  ready_.pop_front();
  changed_.notify_all();
  return batch;
}

}  // namespace pixlane::detail
