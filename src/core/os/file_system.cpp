#include "core/os/file_system.h"

#include <fcntl.h>
#include <linux/limits.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "core/fail.h"

namespace pixlane::detail {
namespace {

namespace fs = std::filesystem;

void sync_with(int (*sync)(int), const fs::path& path) {
  const int descriptor = open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC);
  const int error = descriptor < 0 || sync(descriptor) != 0 ? errno : 0;
  if (descriptor >= 0) close(descriptor);
  // A folder may be closed to reading, and some file systems cannot sync one.
  if (error != 0 && error != ENOENT && error != EACCES && error != EINVAL) {
    fail_file(path, "write", error);
  }
}

}  // namespace

void remove_file(const fs::path& path) noexcept { unlink(path.c_str()); }

fs::path with_folders(fs::path file) {
  std::error_code error;
  if (file.has_parent_path()) fs::create_directories(file.parent_path(), error);
  if (error) fail_file(file.parent_path(), "create the folder", error.value());
  return file;
}

void sync_file(const fs::path& path) {
  sync_with(fsync, path);
  sync_name(path);
}

void sync_name(const fs::path& file) {
  std::error_code ignored;
  sync_with(fsync, fs::weakly_canonical(fs::absolute(file), ignored).parent_path());
}

void sync_file_system(const fs::path& path) { sync_with(syncfs, path); }

bool set_attribute(const fs::path& file, const char* name, std::string_view value) {
  if (setxattr(file.c_str(), name, value.data(), value.size(), 0) == 0) return true;
  removexattr(file.c_str(), name);
  return false;
}

std::optional<std::string> attribute_of(const fs::path& file, const char* name) {
  std::string value(XATTR_SIZE_MAX, '\0');
  const ssize_t size = getxattr(file.c_str(), name, value.data(), value.size());
  if (size < 0) return std::nullopt;
  value.resize(size);
  return value;
}

}  // namespace pixlane::detail
