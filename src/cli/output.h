// Where a run's results go.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "cli/overwrite_guard.h"
#include "pipeline/run_state.h"

namespace pixlane::cli {

/// What became of one input.
struct Outcome {
  int64_t index = 0;
  Image image;         ///< Empty if the input failed, or once it is written.
  std::string error;   ///< Empty unless the input failed.
  int64_t row = -1;    ///< Its place in an array, if it has one.
  uint64_t stamp = 0;  ///< The input's, from before it was read.
  uint64_t result_stamp = 0;
};

/// Each outcome passes through `prepare`, `place` and `store` in turn.
class Output {
 public:
  virtual ~Output() = default;

  /// The image file that an input's result goes to, or empty if it is stored as an array.
  [[nodiscard]] virtual std::filesystem::path image_path(int64_t /*index*/) const { return {}; }

  /// On any thread. An `InvalidArgument` or `LimitError` fails that input; others end the run.
  virtual void prepare(Outcome& /*outcome*/) {}
  /// After `prepare`, or a failure: the stamp of the input's own file here, if it has one.
  [[nodiscard]] virtual uint64_t result_stamp(int64_t /*index*/) const { return 0; }
  /// In input order, one at a time.
  virtual void place(Outcome& /*outcome*/) {}
  /// On any thread.
  virtual void store(const Outcome& /*outcome*/) {}
  /// After the last outcome.
  virtual void complete() {}
};

/// An output in files, which another run can take up. Making one changes nothing on the disk.
class SavedOutput : public Output {
 public:
  /// The file that holds the run's state until it is finished.
  [[nodiscard]] virtual std::filesystem::path state_path() const = 0;
  /// Those of other runs that wrote here and have not finished.
  [[nodiscard]] virtual std::vector<std::filesystem::path> other_states() const { return {}; }
  /// Shows the guard every file that would be written.
  virtual void check(OverwriteGuard& guard) const = 0;
  /// Whether results take their names one by one.
  [[nodiscard]] virtual bool is_piecemeal() const = 0;

  /// Whether what was written up to `mark` is still there, unchanged.
  [[nodiscard]] virtual bool holds(const detail::RunMark& mark) const = 0;
  /// Goes on from `state.written`. `after_another` if a run may have left unfinished files.
  virtual void open(const detail::RunState& state, bool after_another) = 0;
  /// After `place`: sets the sizes in `mark`, and the shape of a row once that is known.
  virtual void describe(detail::RunMark& /*mark*/, std::optional<Shape>& /*row*/) const {}
  /// Hands what has been placed to the system. Not at the same time as `place`.
  virtual void flush() {}
  /// Waits until all that the system has been handed is on the disk. On any thread.
  virtual void sync() const = 0;
  /// Whether any result has its final name.
  [[nodiscard]] virtual bool has_named_any() const { return false; }
  /// Removes the unfinished files.
  virtual void discard() noexcept {}

  /// After `complete`. If it throws, what was not synced may be lost.
  virtual void close() {}
  /// Of the output's files, under their unfinished names or else their final ones.
  [[nodiscard]] virtual uint64_t stamp() const = 0;
  /// Gives closed files their final names, even those of a run that was killed in doing so.
  virtual void publish() {}
  /// The finished file that carries the run's record, or empty if there is none.
  [[nodiscard]] virtual std::filesystem::path first_file() const = 0;
};

/// Creates the folders that `file` needs, and returns it.
std::filesystem::path with_folders(std::filesystem::path file);

/// Writes contiguous values as a .npy file, in any layout, and makes its folders.
void write_array(const std::filesystem::path& path, const Shape& shape, const void* values);
/// The name of an unfinished file beside `output`, or beside the file that it is a link to.
std::filesystem::path beside(const std::filesystem::path& output, std::string_view ending);

}  // namespace pixlane::cli
