#include "jobs/resume/state_file.h"

#include "core/fail.h"
#include "core/os/file.h"
#include "core/os/file_system.h"
#include "jobs/resume/state.h"

namespace pixlane::detail {
namespace {

namespace fs = std::filesystem;

constexpr const char* kAttribute = "user.pixlane.run";

std::string text_of(const fs::path& path) {
  std::error_code ignored;
  if (!fs::is_regular_file(path, ignored)) return "";
  try {
    return std::string(as_text(InputFile(path).head(kMaxRunStateBytes)));
  } catch (const FileError& error) {
    if (error.code() != std::errc::no_such_file_or_directory) throw;
    return "";  // Its run has just finished.
  }
}

}  // namespace

std::string StateFile::read() const { return text_of(path()); }

void StateFile::retire(const fs::path& result, std::string_view text, bool may_leave_a_file) {
  if (set_attribute(result, kAttribute, text) || !may_leave_a_file) {
    remove_file(hidden_path());
    remove();
    return;
  }
  // If even this fails, the state stays where it is. It says that the run is finished.
  std::error_code ignored;
  fs::rename(path(), hidden_path(), ignored);
  release();
}

std::string StateFile::read_record(const fs::path& result) const {
  std::optional<std::string> record = attribute_of(result, kAttribute);
  return record ? *std::move(record) : text_of(hidden_path());
}

fs::path StateFile::hidden_path() const {
  return path().parent_path() / ("." + path().stem().native());
}

}  // namespace pixlane::detail
