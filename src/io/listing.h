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
/// - A file is taken as it is, whether or not it exists.
/// - A folder gives the images in it and below it, sorted by the bytes of each name. Hidden files,
///   other clutter and the folder `excluded` are passed over.
/// - "@list" gives the paths on the lines of that file. One that is not found from the working
///   folder is looked for beside the list.
std::vector<Listed> list_images(std::span<const std::string> arguments,
                                const std::string& excluded = {});

/// The lines of a list that are not blank, without their line ends.
std::vector<std::string_view> list_lines(std::string_view text);

}  // namespace pixlane::detail
