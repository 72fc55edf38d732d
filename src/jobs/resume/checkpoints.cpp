#include "jobs/resume/checkpoints.h"

#include "core/fail.h"
#include "core/threads.h"

namespace pixlane::detail {

namespace {

// The state is saved when either limit is reached. Saving takes two small writes, and does not wait
// for the disk.
constexpr int64_t kSaveInputs = 64;
constexpr std::chrono::milliseconds kSaveInterval{100};
/// This is about as long as Linux keeps new pages from the disk, so syncing adds no writing.
constexpr std::chrono::seconds kSyncInterval{30};
/// Unless the run was asked to resume, so few rows are not worth the files that they would leave
/// behind.
constexpr int64_t kFewInputs = 8;

}  // namespace

Checkpoints::Checkpoints(const Job& job, const Inputs& inputs, SavedOutput& output)
    : job_(job), inputs_(inputs), output_(output), file_(output.state_path()) {
  Start start = find_start(job, inputs, output, file_);
  kind_ = start.kind;
  state_ = std::move(start.state);
  stored_ = state_.written;
}

void Checkpoints::begin() {
  const bool after_another = file_.is_held();
  if (!after_another) {
    with_folders(file_.path());
    // If it holds anything, another run has come and gone since the checks.
    // Reading it could be interrupted, which would leave the new file behind.
    const bool is_held = file_.take(true) == StateFile::Found::kHeld;
    if (!is_held || status_of(file_.path()).value_or(FileStatus()).bytes > 0) fail_busy(job_);
  }
  has_begun_ = true;
  // The state goes back before the output does.
  if (kind_ == Start::Kind::kAfresh) file_.clear();
  // The options may have changed. Spaces cover the old text, so that one write does it.
  std::string text = format_run_state(state_);
  const std::string old = file_.read();
  text.resize(std::max(text.size(), old.size()), ' ');
  file_.write(text);
  if (state_.synced.taken > 0) file_.sync();
  output_.open(state_, after_another);
  saved_at_ = synced_at_ = Clock::now();
}

bool Checkpoints::is_long() {
  const std::scoped_lock lock(mutex_);
  return state_.synced.taken > 0;
}

void Checkpoints::place(Outcome& outcome) {
  const std::scoped_lock lock(mutex_);
  output_.place(outcome);
  RunMark mark = placed_.empty() ? stored_ : placed_.back().mark;
  ++mark.taken;
  mark.failed += !outcome.error ? 0 : 1;
  mark.stamp += outcome.stamp;
  mark.results += outcome.result_stamp;
  output_.describe(mark, state_.row);
  placed_.push_back({mark});
}

void Checkpoints::stored(int64_t index) {
  std::unique_lock lock(mutex_);
  placed_[index - inputs_.first() - stored_.taken].is_stored = true;
  for (; !placed_.empty() && placed_.front().is_stored; placed_.pop_front()) {
    stored_ = placed_.front().mark;
  }
  const int64_t unsaved = stored_.taken - state_.written.taken;
  const Clock::time_point now = Clock::now();
  if (unsaved == 0 || (unsaved < kSaveInputs && now - saved_at_ < kSaveInterval)) return;
  saved_at_ = now;
  save();

  if (is_syncing_ || now - synced_at_ < kSyncInterval) return;
  end_sync();
  is_syncing_ = true;
  const auto work = [this, mark = stored_] { sync(mark); };
  // A budget has no room for another stack.
  if (job_.options.memory == 0) {
    try {
      syncer_ = start_thread(work);
      return;
    } catch (const LimitError&) {  // NOLINT(bugprone-empty-catch): this thread will do.
    }
  }
  lock.unlock();
  work();
}

void Checkpoints::save() {
  if (loss_) std::rethrow_exception(loss_);
  output_.flush();
  state_.written = stored_;
  file_.write(format_run_head(state_));
}

void Checkpoints::sync(const RunMark& mark) noexcept {
  try {
    output_.sync();
    {
      const std::scoped_lock lock(mutex_);
      state_.synced = mark;
      file_.write(format_run_head(state_));
    }
    file_.sync();
    const std::scoped_lock lock(mutex_);
    synced_at_ = Clock::now();
    is_syncing_ = false;
  } catch (...) {
    const std::scoped_lock lock(mutex_);
    loss_ = std::current_exception();
  }
}

void Checkpoints::end_sync() noexcept {
  if (syncer_.joinable()) syncer_.join();
}

void Checkpoints::seal() {
  end_sync();
  save();
  output_.complete();
  try {
    output_.sync();
    output_.close();
  } catch (const FileError&) {
    loss_ = std::current_exception();
    throw;
  }
  RunMark ignored;
  output_.describe(ignored, state_.row);
  // Files that have long had their names may have been changed by others meanwhile.
  state_.result = output_.is_piecemeal() ? stored_.results : output_.stamp();
  file_.write(format_run_head(state_));
}

void Checkpoints::finish() {
  if (kind_ == Start::Kind::kFinished) {
    if (file_.is_held() && file_.read().empty()) file_.remove();
    return;
  }
  if (kind_ != Start::Kind::kWhole) seal();
  output_.publish();
  const std::filesystem::path result = output_.first_file();
  if (result.empty()) {
    file_.remove();
  } else {
    file_.retire(result, format_run_state(state_), job_.options.resume || inputs_.size() > 1);
  }
}

bool Checkpoints::stop(bool by_an_input) noexcept {
  end_sync();
  if (!file_.is_held()) return false;
  if (state_.result) return true;  // A sealed output needs only its names.
  if (!has_begun_) return false;
  const bool has_any = stored_.taken > 0 || output_.has_named_any();
  const bool is_much = stored_.taken >= kFewInputs || output_.has_named_any();
  const bool keeps = kind_ == Start::Kind::kResumed || state_.synced.taken > 0 ||
                     (job_.options.resume && has_any) || (!by_an_input && is_much);
  // Then the next try should read them all again.
  const bool all_failed = by_an_input && stored_.failed == inputs_.part_size();
  if (!keeps || all_failed) {
    output_.discard();
    file_.remove();
    return false;
  }
  try {
    if (loss_) {
      state_.written = state_.synced;
      file_.write(format_run_head(state_));
    } else if (stored_ != state_.written) {
      save();
    }
  } catch (...) {  // NOLINT(bugprone-empty-catch): the state that was saved before still holds.
  }
  return true;
}

}  // namespace pixlane::detail
