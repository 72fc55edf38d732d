// Turning files, folders and lists into the images that they hold.
#pragma once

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

/// The lines of a list that are not blank, without their line ends.
std::vector<std::string_view> list_lines(std::string_view text);

}  // namespace pixlane::detail
