// Keeps a run's state in step with its output, so that it can be resumed from any moment.
#pragma once

#include <chrono>
#include <deque>
#include <exception>
#include <mutex>
#include <thread>

#include "jobs/resume/start.h"

namespace pixlane::detail {

/// The state never counts a result before the system has it. Outcomes are stored out of order, so
/// the state follows the last of those that have all been stored.
class Checkpoints {
 public:
  /// Finds where the run starts, and changes nothing. The arguments must outlive the object.
  Checkpoints(const Job& job, const Inputs& inputs, SavedOutput& output);
  ~Checkpoints() { end_sync(); }
  Checkpoints(const Checkpoints&) = delete;
  Checkpoints& operator=(const Checkpoints&) = delete;

  [[nodiscard]] Start::Kind kind() const { return kind_; }
  /// This must not be read while outcomes are being placed.
  [[nodiscard]] const RunState& state() const { return state_; }

  /// Whether the run has gone on for long enough to be kept, whatever ends it.
  [[nodiscard]] bool is_long();

  /// Saves the state and opens the output. The start must be afresh or resumed.
  void begin();
  /// Places the outcome in the output, and notes how far the run will then have come.
  void place(Outcome& outcome);
  /// Notes that the output has stored an input's outcome. Any thread may call this.
  void stored(int64_t index);
  /// Completes the output and gives it its names, whatever the start was.
  void finish();
  /// For a run that cannot go on: keeps what is worth resuming, and removes the rest. Returns
  /// whether there is something to resume.
  bool stop(bool by_an_input) noexcept;

 private:
  using Clock = std::chrono::steady_clock;

  struct Placed {
    RunMark mark;  ///< The progress once this outcome and all before it are stored.
    bool is_stored = false;
  };

  void save();
  void sync(const RunMark& mark) noexcept;
  void end_sync() noexcept;
  void seal();

  const Job& job_;
  const Inputs& inputs_;
  SavedOutput& output_;
  StateFile file_;
  Start::Kind kind_ = Start::Kind::kAfresh;
  bool has_begun_ = false;
  std::thread syncer_;

  std::mutex mutex_;  // Guards the rest.
  RunState state_;
  RunMark stored_;
  std::deque<Placed> placed_;  // The outcomes that come after `stored_`.
  Clock::time_point saved_at_;
  Clock::time_point synced_at_;
  bool is_syncing_ = false;
  std::exception_ptr loss_;  // An error after which only what was synced can be trusted.
};

}  // namespace pixlane::detail
