// Values that are made on first use, in a process that may fork at any time.
#pragma once

#include <atomic>
#include <memory>

namespace pixlane::detail {

/// Returns what the lambda `make` returns, from its first call. The value is never destroyed, since
/// other threads may still be at work when the process ends.
///
/// A plain static has a lock, which stays shut in a child that is forked while the value is being
/// made. This has none, so threads that race may each call `make`; one of their results is kept.
template <class Make>
auto& made_once(const Make& make) {
  using T = decltype(make());
  static constinit std::atomic<T*> shared{nullptr};
  T* existing = shared.load(std::memory_order_acquire);
  if (existing != nullptr) return *existing;
  std::unique_ptr<T> fresh(new T(make()));  // NOLINT(modernize-make-unique): T may not move.
  return shared.compare_exchange_strong(existing, fresh.get()) ? *fresh.release() : *existing;
}

}  // namespace pixlane::detail
