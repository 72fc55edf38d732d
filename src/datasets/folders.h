// Which of a folder's entries are its images.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace pixlane::detail {

/// Whether a file or folder of this name is passed over.
bool is_clutter(std::string_view name);
/// A folder's folders, files and broken links, sorted and without clutter. Pipes and devices are
/// left out, as reading one could hang.
std::vector<std::pair<std::string, std::filesystem::file_type>> folder_entries(
    const std::filesystem::path& folder);
/// Whether such an entry, which is not a folder, is one of the folder's images.
bool counts_as_image(const std::filesystem::path& path, std::filesystem::file_type type);
/// Whether it is an array that could be an image, but beside others is likelier their boxes or
/// features. There it is passed over.
bool is_side_file(const std::filesystem::path& path);
/// By its name, or else its content.
bool holds_image(const std::filesystem::path& path);

}  // namespace pixlane::detail
