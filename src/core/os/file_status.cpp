#include "core/os/file_status.h"

#include <sys/stat.h>

namespace pixlane::detail {
namespace {

FileStatus converted(const struct stat& status) {
  return {{status.st_dev, status.st_ino},
          status.st_size,
          status.st_mtim.tv_sec,
          status.st_mtim.tv_nsec};
}

}  // namespace

std::optional<FileStatus> status_of(const std::filesystem::path& path) {
  struct stat status{};
  return stat(path.c_str(), &status) == 0 ? std::optional(converted(status)) : std::nullopt;
}

std::optional<FileStatus> status_of(int descriptor) {
  struct stat status{};
  return fstat(descriptor, &status) == 0 ? std::optional(converted(status)) : std::nullopt;
}

}  // namespace pixlane::detail
