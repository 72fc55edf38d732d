// Stops outputs from replacing what they should not.
#pragma once

#include <sys/types.h>

#include <filesystem>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "cli/inputs.h"

namespace pixlane::cli {

/// As `OverwriteGuard::check`, for a command that reads only these few files.
void check_replacing(const std::string& output, bool overwrite,
                     std::span<const std::string> inputs);

/// Files are known by identity, not by name, so links and other spellings of a path are caught.
class OverwriteGuard {
 public:
  /// The trace is an output too, and is checked at once. The arguments must outlive this.
  OverwriteGuard(const Request& request, const Inputs& inputs);

  /// An existing file is refused without `--overwrite`, and an input always.
  void check(const std::string& output);
  /// For a file that may be replaced unasked.
  void check_own(const std::string& output);

  /// From now on any file may be replaced, but for the inputs.
  void allow_replacing() { may_replace_ = true; }
  /// From now on a refusal mentions `--resume`.
  void suggest_resuming() { can_resume_ = true; }

 private:
  bool exists_but_is_no_input(const std::string& output);
  void learn_inputs();

  const Request& request_;
  const Inputs& inputs_;
  bool may_replace_;
  bool can_resume_ = false;
  std::vector<std::pair<dev_t, ino_t>> known_;
  std::filesystem::path trace_;
};

}  // namespace pixlane::cli
