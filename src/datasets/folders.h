// Walking folders, and telling which of their entries are images.
#pragma once

#include <filesystem>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/function_ref.h"
#include "core/os/file_status.h"

namespace pixlane::detail {

/// Whether a file or folder of this name is passed over.
bool is_clutter(std::string_view name);
/// Returns a folder's folders, files and broken links, sorted and without clutter. Pipes and
/// devices are left out, since reading one could hang.
std::vector<std::pair<std::string, std::filesystem::file_type>> folder_entries(
    const std::filesystem::path& folder);
/// Whether an entry that is not a folder is one of its folder's images.
bool counts_as_image(const std::filesystem::path& path, std::filesystem::file_type type);
/// Whether a file is an array that could be an image, but beside other images is more likely to
/// hold their boxes or features.
bool is_side_file(const std::filesystem::path& path);
/// Whether a file's name or content is an image's.
bool holds_image(const std::filesystem::path& path);

/// Knows folders by what they are, whichever links lead to them.
class FolderSet {
 public:
  /// Returns false if the folder was in the set already.
  bool insert(const std::filesystem::path& folder);
  [[nodiscard]] bool contains(const std::filesystem::path& folder) const;

 private:
  std::set<FileStatus::Identity> identities_;
};

/// Is given a file's path, its path from the folder where the walk began, and its type.
using VisitFile =
    FunctionRef<void(const std::filesystem::path&, const std::string&, std::filesystem::file_type)>;

/// Visits the files in and below `root`, in sorted order. It follows links, but enters no folder
/// twice, and none below `root` that is in `passed_over`.
void walk_folder(const std::filesystem::path& root, const FolderSet& passed_over, VisitFile visit);

}  // namespace pixlane::detail
