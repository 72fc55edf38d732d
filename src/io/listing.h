// Turning files, folders and lists into the images that they hold.
#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace pixlane::detail {

struct Listed {
  std::string path;  ///< As it is opened.
  /// Its place in a mirrored tree. It is relative, and never leads out of the tree.
  std::string relative;
};

/// The images that `arguments` name, in their order.
///
/// - A file is taken as it is. One with an image's extension need not exist.
/// - A folder gives the images in it and below it, sorted by the bytes of each name. Hidden files
///   and other clutter are passed over.
/// - "@list" gives the paths on the lines of that file.
std::vector<Listed> list_images(std::span<const std::string> arguments);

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

/// The lines of a list that are not blank, without their line ends.
std::vector<std::string_view> list_lines(std::string_view text);

}  // namespace pixlane::detail
