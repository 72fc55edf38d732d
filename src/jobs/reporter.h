// How a job tells its caller what is happening.
#pragma once

#include <atomic>
#include <thread>

#include "jobs/inputs.h"
#include "pixlane/error.h"

namespace pixlane::detail {

/// A mistake in a job's arguments, which is found before any work.
class UsageError : public InvalidArgument {
 public:
  using InvalidArgument::InvalidArgument;
};

/// Returns the inputs as text. Throws if there are none, or if the shard is not valid.
std::vector<std::string> checked_arguments(const std::vector<std::filesystem::path>& inputs,
                                           const JobOptions& options);

class Reporter {
 public:
  /// The arguments must outlive the object.
  Reporter(const JobOptions& options, JobReport& report) : options_(options), report_(report) {}

  /// Translates options such as `on_error="skip", resume=True` for the caller's users.
  [[nodiscard]] std::string spell(std::string_view options) const;
  void warn(std::string message) const;

  /// Warns of what was passed over, and throws if no input at all was found in `first_argument`.
  void note_inputs(const Inputs& inputs, std::string_view first_argument) const;

  /// Starts the clock for work on `total` inputs.
  void start(int64_t total);
  /// Counts an input. Any thread may call this.
  void count(bool has_failed);
  /// Reports the progress if this is the calling thread and it is time to. Any thread may call
  /// this.
  void show_progress();
  void finish();

 private:
  using Clock = std::chrono::steady_clock;

  [[nodiscard]] Progress progress() const;

  const JobOptions& options_;
  JobReport& report_;
  std::thread::id caller_ = std::this_thread::get_id();
  Clock::time_point started_at_ = Clock::now();
  Clock::time_point shown_at_;
  int64_t total_ = 0;
  std::atomic<int64_t> taken_{0};
  std::atomic<int64_t> failed_{0};
};

}  // namespace pixlane::detail
