// Stops outputs from replacing what they should not.
#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "core/os/file_status.h"
#include "jobs/job.h"

namespace pixlane::detail {

/// As `OverwriteGuard::check`, for work that reads only these few files. `option` is how to ask for
/// overwriting.
void check_replacing(const std::string& output, bool overwrite, std::string_view option,
                     std::span<const std::string> inputs);

/// Files are known by identity, not by name, so links and other spellings of a path are caught.
class OverwriteGuard {
 public:
  /// The trace is an output too, and is checked at once. The arguments must outlive the object.
  OverwriteGuard(const Job& job, const Inputs& inputs);

  /// An existing file is refused unless the job may overwrite, and an input always.
  void check(const std::string& output);
  /// For a file that may be replaced unasked.
  void check_own(const std::string& output);

  /// From now on any file may be replaced, but for the inputs.
  void allow_replacing() { may_replace_ = true; }
  /// From now on a refusal suggests resuming.
  void suggest_resuming() { can_resume_ = true; }
  /// Unless it does that, a refusal from now on suggests `skip_existing`.
  void suggest_skipping() { can_skip_ = true; }

 private:
  bool exists_but_is_no_input(const std::string& output);
  void learn_inputs();

  const Job& job_;
  const Inputs& inputs_;
  bool may_replace_;
  bool can_resume_ = false;
  bool can_skip_ = false;
  std::vector<FileStatus::Identity> known_;
  std::filesystem::path trace_;
};

}  // namespace pixlane::detail
