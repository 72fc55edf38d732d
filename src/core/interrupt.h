// How long work is stopped from outside, by Ctrl-C for example.
#pragma once

#include <exception>

#include "core/function_ref.h"

namespace pixlane::detail {

/// What the command throws once a signal has come.
struct Interrupted : std::exception {
  bool can_resume = false;  ///< A run sets this if it has kept its work.
};

/// While it lives, work on this thread calls `check` between strips and between samples. `check`
/// stops the work by throwing something that is not a `pixlane::Error`.
class InterruptScope {
 public:
  explicit InterruptScope(FunctionRef<void()> check) : check_(check) { current = this; }
  ~InterruptScope() { current = outer_; }
  InterruptScope(const InterruptScope&) = delete;
  InterruptScope& operator=(const InterruptScope&) = delete;

  static void poll() {
    for (const InterruptScope* scope = current; scope != nullptr; scope = scope->outer_) {
      scope->check_();
    }
  }

 private:
  static inline constinit thread_local const InterruptScope* current = nullptr;

  FunctionRef<void()> check_;
  const InterruptScope* outer_ = current;
};

}  // namespace pixlane::detail
