// Changing the file system, and making changes last.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace pixlane::detail {

/// Removes a file or a link. A failure is ignored.
void remove_file(const std::filesystem::path& path) noexcept;

/// Creates the folders that `file` needs, and returns it.
std::filesystem::path with_folders(std::filesystem::path file);

/// Waits until a file's bytes are on the disk, and then its name. A missing file is ignored.
void sync_file(const std::filesystem::path& path);
/// Waits until the names in the folder of `file` are on the disk.
void sync_name(const std::filesystem::path& file);
/// Waits for all the file system that holds `path`. For many files, that costs far less than
/// waiting for each.
void sync_file_system(const std::filesystem::path& path);

/// Sets an extended attribute. If that fails, it removes any old value and returns false.
bool set_attribute(const std::filesystem::path& file, const char* name, std::string_view value);
std::optional<std::string> attribute_of(const std::filesystem::path& file, const char* name);

}  // namespace pixlane::detail
