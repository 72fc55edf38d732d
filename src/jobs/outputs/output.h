// Where a run's results go.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "core/os/file_system.h"
#include "jobs/outputs/overwrite_guard.h"
#include "jobs/outputs/result_files.h"
#include "jobs/resume/state.h"

namespace pixlane::detail {

/// What became of one input.
struct Outcome {
  int64_t index = 0;
  Image image{};  ///< Empty if the input failed, or once the result is written.
  ResultInfo result{};
  std::exception_ptr error{};
  std::string message{};  ///< The error's text. It is set before the outcome is placed.
  int64_t row = -1;       ///< The result's place in an array, if it has one.
  uint64_t stamp = 0;     ///< The input's stamp from before it was read.
  uint64_t result_stamp = 0;
  bool is_decoded_on_device = false;
};

/// A file that is in a result's way. It ends the run.
class OutputExists : public Error {
 public:
  using Error::Error;
};

/// Whether an error that came while an input was read or its result written fails only that input.
bool is_fault_of_input(const Error& error, const Inputs& inputs, int64_t index);

/// Each outcome passes through `prepare`, `place` and `store` in turn.
class Output {
 public:
  virtual ~Output() = default;

  /// The image file that an input's result goes to, or empty if it is stored as an array.
  [[nodiscard]] virtual std::filesystem::path image_path(int64_t /*index*/) const { return {}; }

  /// Whether the input's result was there before the run, and is to be left.
  [[nodiscard]] virtual bool exists_already(int64_t /*index*/) const { return false; }

  /// Any thread may call this.
  virtual void prepare(Outcome& /*outcome*/) {}
  /// Returns the stamp of the file that holds the input's result, if each result has a file.
  [[nodiscard]] virtual uint64_t result_stamp(int64_t /*index*/) const { return 0; }
  /// Outcomes are placed in input order, one at a time.
  virtual void place(Outcome& /*outcome*/) {}
  /// Any thread may call this.
  virtual void store(const Outcome& /*outcome*/) {}
  /// Comes after the last outcome.
  virtual void complete() {}
};

/// An output in files, which another run can take up. Making one changes nothing on the disk.
class SavedOutput : public Output {
 public:
  /// The file that holds the run's state until it is finished.
  [[nodiscard]] virtual std::filesystem::path state_path() const = 0;
  /// Returns the state files of other runs that wrote here and have not finished.
  [[nodiscard]] virtual std::vector<std::filesystem::path> other_states() const { return {}; }
  /// Shows the guard every file that would be written.
  virtual void check(OverwriteGuard& guard) const = 0;
  /// Whether results take their names one by one.
  [[nodiscard]] virtual bool is_piecemeal() const = 0;

  /// Whether what was written up to `mark` is still there, unchanged.
  [[nodiscard]] virtual bool holds(const RunMark& mark) const = 0;
  /// Goes on from `state.written`. `after_another` says that a run may have left unfinished files.
  virtual void open(const RunState& state, bool after_another) = 0;
  /// After `place`: sets the sizes in `mark`, and the shape of a row once that is known.
  virtual void describe(RunMark& /*mark*/, std::optional<Shape>& /*row*/) const {}
  /// Hands what has been placed to the system. It must not run at the same time as `place`.
  virtual void flush() {}
  /// Waits until all that the system has been handed is on the disk. Any thread may call this.
  virtual void sync() const = 0;
  /// Whether any result has its final name.
  [[nodiscard]] virtual bool has_named_any() const { return false; }
  /// Removes the unfinished files.
  virtual void discard() noexcept {}

  /// Comes after `complete`. If it throws, what was not synced may be lost.
  virtual void close() {}
  /// Returns the stamp of the output's files, under their unfinished names or else their final
  /// ones.
  [[nodiscard]] virtual uint64_t stamp() const = 0;
  /// Gives closed files their final names, even those of a run that was killed in doing so.
  virtual void publish() {}
  /// Calls `visit` with each result that `exists_already`, until it returns true.
  virtual void find_existing(FunctionRef<bool(const std::filesystem::path&)> /*visit*/) const {}
  /// The finished file that carries the run's record, or empty if there is none.
  [[nodiscard]] virtual std::filesystem::path first_file() const = 0;
};

/// The name of an unfinished file beside `output`, or beside the file that it is a link to.
std::filesystem::path beside(const std::filesystem::path& output, std::string_view ending);

}  // namespace pixlane::detail
