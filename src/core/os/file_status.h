// What the system knows of a file without reading it.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <utility>

namespace pixlane::detail {

struct FileStatus {
  /// The device and the inode, which are the same for every name of one file.
  using Identity = std::pair<uint64_t, uint64_t>;

  Identity identity;
  int64_t bytes = 0;
  int64_t written_seconds = 0;
  int64_t written_nanoseconds = 0;

  bool operator==(const FileStatus&) const = default;
};

/// Follows links. Returns nothing if there is no such file.
std::optional<FileStatus> status_of(const std::filesystem::path& path);
std::optional<FileStatus> status_of(int descriptor);

}  // namespace pixlane::detail
