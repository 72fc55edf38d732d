// Adding up what threads spend their time on, for a loader's statistics.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>

namespace pixlane::detail {

enum class Activity : uint8_t { kFetching, kDecoding, kSteps };

/// The nanoseconds of each activity.
using ActivityTimes = std::array<std::atomic<int64_t>, 3>;

/// While it lives, this thread's time counts for an activity, except in the scopes within it.
class ActivityScope {
 public:
  /// Adds to the times of the scope around it. If there is none, it does nothing.
  explicit ActivityScope(Activity activity);
  /// `times` may be null.
  ActivityScope(Activity activity, ActivityTimes* times);
  ~ActivityScope();
  ActivityScope(const ActivityScope&) = delete;
  ActivityScope& operator=(const ActivityScope&) = delete;

 private:
  Activity activity_;
  ActivityTimes* times_;
  ActivityScope* outer_ = nullptr;
  int64_t start_ = 0;  // It is moved later by the time of each scope within.
};

/// Returns the nanoseconds of a steady clock.
int64_t steady_nanoseconds();

}  // namespace pixlane::detail
