#include "datasets/folders.h"

#include <algorithm>

#include "codecs/codec.h"
#include "codecs/npy.h"
#include "core/fail.h"

namespace pixlane::detail {

namespace fs = std::filesystem;

bool is_clutter(std::string_view name) {
  return name.starts_with('.') || name.ends_with(".partial") || name == "__MACOSX" ||
         name == "@eaDir" || name == "$RECYCLE.BIN";
}

/// Folders of images often hold arrays too: labels, and the results of runs, which have an index.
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

}  // namespace pixlane::detail
