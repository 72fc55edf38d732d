// The file that holds an unfinished run's state. Its lock keeps other runs out.
#pragma once

#include <string>

#include "core/os/locked_file.h"

namespace pixlane::detail {

class StateFile : public LockedFile {
 public:
  using LockedFile::LockedFile;

  /// Returns "" if there is no file. The file need not be held.
  [[nodiscard]] std::string read() const;

  /// Turns the state into the record of a finished run. That is an extended attribute of `result`.
  /// Where there can be none, it is a hidden file if `may_leave_a_file` is set.
  void retire(const std::filesystem::path& result, std::string_view text, bool may_leave_a_file);
  /// Returns what `retire` left, or "".
  [[nodiscard]] std::string read_record(const std::filesystem::path& result) const;

 private:
  [[nodiscard]] std::filesystem::path hidden_path() const;
};

}  // namespace pixlane::detail
