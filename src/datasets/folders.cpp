#include "datasets/folders.h"

#include <algorithm>

#include "codecs/codec.h"
#include "codecs/npy.h"
#include "core/fail.h"
#include "core/interrupt.h"

namespace pixlane::detail {

namespace fs = std::filesystem;

bool is_clutter(std::string_view name) {
  return name.starts_with('.') || name.ends_with(".partial") || name == "__MACOSX" ||
         name == "@eaDir" || name == "$RECYCLE.BIN";
}

/// Folders of images often hold arrays too, such as labels or the results of a run. A run's array
/// has an index beside it.
bool holds_image(const fs::path& path) {
  const bool named_array = is_named_for(path, kNpy);
  if (has_image_extension(path) && !named_array) return true;
  std::error_code ignored;
  if (named_array && fs::exists(fs::path(path).replace_extension(".jsonl"), ignored)) return false;
  try {
    InputFile file(path);
    const ByteSpan head = file.head(kSignatureBytes);
    return (named_array || has_image_signature(head)) && !is_other_array(head);
  } catch (const FileError&) {
    return named_array;
  }
}

bool is_side_file(const fs::path& path) try {
  return is_named_for(path, kNpy) && is_array_of_numbers(InputFile(path).head(kSignatureBytes));
} catch (const FileError&) {
  return false;
}

bool counts_as_image(const fs::path& path, fs::file_type type) {
  // A broken link may have been a whole folder of images, so it is listed, and fails.
  return type != fs::file_type::regular || holds_image(path);
}

std::vector<std::pair<std::string, fs::file_type>> folder_entries(const fs::path& folder) {
  std::vector<std::pair<std::string, fs::file_type>> entries;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error), end; entry != end; entry.increment(error)) {
    std::string name = entry->path().filename().native();
    if (is_clutter(name)) continue;
    std::error_code ignored;
    if (entry->is_regular_file(ignored)) {
      entries.emplace_back(std::move(name), fs::file_type::regular);
    } else if (!entry->is_other(ignored)) {
      entries.emplace_back(std::move(name), entry->status(ignored).type());
    }
  }
  if (error) fail_file(folder, "list", error.value());
  std::ranges::sort(entries);
  return entries;
}

bool FolderSet::insert(const fs::path& folder) {
  const auto status = status_of(folder);
  return !status || identities_.insert(status->identity).second;
}

bool FolderSet::contains(const fs::path& folder) const {
  const auto status = identities_.empty() ? std::nullopt : status_of(folder);
  return status && identities_.contains(status->identity);
}

namespace {

class FolderWalk {
 public:
  FolderWalk(const fs::path& root, const FolderSet& passed_over, VisitFile visit)
      : root_(root), passed_over_(passed_over), visit_(visit) {}

  void walk(const fs::path& folder, const std::string& relative) {
    if (!entered_.insert(folder)) return;
    for (const auto& [name, type] : folder_entries(folder)) {
      InterruptScope::poll();
      const fs::path path = folder / name;
      if (type != fs::file_type::directory) {
        visit_(path, relative + name, type);
      } else if (!passed_over_.contains(path) && !is_shortcut(path)) {
        walk(path, relative + name + '/');
      }
    }
  }

 private:
  /// Whether `path` is a link to a folder that the walk also reaches under its own name.
  [[nodiscard]] bool is_shortcut(const fs::path& path) const {
    std::error_code error;
    if (!fs::is_symlink(path, error)) return false;
    const fs::path target = fs::relative(path, root_, error);
    // A path that leaves the root starts with "..", which counts as a hidden name.
    return !error && std::ranges::none_of(
                         target, [](const fs::path& part) { return is_clutter(part.native()); });
  }

  const fs::path& root_;
  const FolderSet& passed_over_;
  VisitFile visit_;
  FolderSet entered_;
};

}  // namespace

void walk_folder(const fs::path& root, const FolderSet& passed_over, VisitFile visit) {
  FolderWalk(root, passed_over, visit).walk(root, "");
}

}  // namespace pixlane::detail
