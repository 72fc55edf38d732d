#include "core/activity.h"

#include <chrono>
#include <utility>

namespace pixlane::detail {
namespace {

thread_local ActivityScope* innermost = nullptr;

}  // namespace

int64_t steady_nanoseconds() {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

ActivityScope::ActivityScope(Activity activity)
    : ActivityScope(activity, innermost != nullptr ? innermost->times_ : nullptr) {}

ActivityScope::ActivityScope(Activity activity, ActivityTimes* times)
    : activity_(activity), times_(times) {
  if (times_ == nullptr) return;
  outer_ = std::exchange(innermost, this);
  start_ = steady_nanoseconds();
}

ActivityScope::~ActivityScope() {
  if (times_ == nullptr) return;
  const int64_t spent = steady_nanoseconds() - start_;
  (*times_)[static_cast<size_t>(activity_)] += spent;
  innermost = outer_;
  for (ActivityScope* scope = outer_; scope != nullptr; scope = scope->outer_) {
    scope->start_ += spent;
  }
}

}  // namespace pixlane::detail
