// The thread pool. It starts lazily, lets the caller work, serves concurrent callers, and survives
// a fork, which OpenMP does not.
#pragma once

#include <cstdint>

#include "core/function_ref.h"
#include "core/os/thread.h"

namespace pixlane::detail {

inline constexpr int kMaxThreads = 1024;

/// Runs `task(0)` to `task(count - 1)`, started in that order, on at most `threads` threads
/// including the caller's. Calls from inside a task run inline, unless there are threads
/// to spare: those are shared out among the tasks.
///
/// If tasks throw, no more are started, those under way are stopped at their next
/// `InterruptScope::poll()`, and the first exception is rethrown.
void parallel_for(int64_t count, int threads, FunctionRef<void(int64_t)> task);

/// How many threads a job started here would get. A `requested` of 0 means the default.
int usable_threads(int requested);

/// Throws unless `threads` is 0 or a valid count.
void check_threads(int64_t threads);

/// 0 in the process that loaded the library, and a new random number in each forked child.
uint64_t fork_token();

}  // namespace pixlane::detail
