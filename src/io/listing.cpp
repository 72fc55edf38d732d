#include "io/listing.h"

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <optional>

#include "core/fail.h"
#include "core/interrupt.h"
#include "core/text.h"
#include "io/codec.h"
#include "io/npy.h"

namespace pixlane::detail {
namespace {

namespace fs = std::filesystem;

constexpr int64_t kMaxListBytes = int64_t{8} << 30;

bool is_present(const fs::path& path) {
  std::error_code ignored;
  return fs::exists(path, ignored);
}

bool is_same_file(const fs::path& a, const fs::path& b) {
  std::error_code ignored;
  return fs::equivalent(a, b, ignored);
}

class FolderWalk {
 public:
  explicit FolderWalk(std::vector<Listed>& found) : found_(found) {}

  void walk(const fs::path& folder, const fs::path& relative) {
    // A link may lead back to a folder that is being walked.
    if (std::ranges::any_of(ancestors_, [&](const auto& up) { return is_same_file(up, folder); })) {
      return;
    }
    ancestors_.push_back(folder);
    for (const auto& [name, type] : folder_entries(folder)) {
      InterruptScope::poll();
      const fs::path path = folder / name;
      if (type == fs::file_type::directory) {
        walk(path, relative / name);
      } else if (counts_as_image(path, type)) {
        found_.push_back({path.native(), (relative / name).native()});
      }
    }
    ancestors_.pop_back();
  }

 private:
  std::vector<Listed>& found_;
  std::vector<fs::path> ancestors_;
};

/// The file that a line means, if it is there. The line as it stands comes first, since any byte
/// may be in a name; then without the spaces, quotes and backslashes that people and programs add.
std::optional<fs::path> find_file(std::string_view line, const fs::path& base) {
  std::string_view bare = trim(line);
  if (bare.size() > 2 && bare.front() == '"' && bare.back() == '"') {
    bare = bare.substr(1, bare.size() - 2);
  }
  std::string forward(bare);
  std::ranges::replace(forward, '\\', '/');
  for (const std::string_view name : {line, bare, std::string_view(forward)}) {
    if (is_present(base / name)) return base / name;
  }
  return std::nullopt;
}

/// Where a list's relative paths start: the working folder, or the list's own if more are there.
fs::path base_of(const fs::path& list, std::span<const std::string_view> lines) {
  constexpr size_t kSampleLines = 1000;
  const fs::path beside = list.parent_path();
  if (beside.empty() || is_same_file(beside, ".")) return {};
  int64_t lead = 0;
  std::string_view doubtful;
  for (const std::string_view line : lines.first(std::min(lines.size(), kSampleLines))) {
    const auto from_here = find_file(line, {});
    const auto from_list = find_file(line, beside);
    lead += (from_list ? 1 : 0) - (from_here ? 1 : 0);
    if (from_here && from_list && !is_same_file(*from_here, *from_list)) doubtful = line;
  }
  if (lead == 0 && !doubtful.empty()) {
    fail(
        "{}: {} is both in the working folder and beside the list; run from the list's folder, or "
        "move the list to the working one",
        list.native(), quote(doubtful));
  }
  return lead > 0 ? beside : fs::path();
}

/// Sets each file's place to its path from the deepest folder that holds them all.
void place_under_common_folder(std::span<Listed> files) {
  const fs::path here = fs::current_path();
  std::string_view common;
  for (Listed& file : files) {
    file.relative = (here / file.path).lexically_normal().native();
    if (&file == files.data()) common = file.relative;
    const auto shared = std::ranges::mismatch(common, file.relative).in1 - common.begin();
    common = common.substr(0, common.substr(0, shared).rfind('/') + 1);
  }
  const size_t prefix = common.size();
  for (Listed& file : files) file.relative.erase(0, prefix);
}

void add_list(const fs::path& list, std::vector<Listed>& found) {
  const std::string text = read_text(list, kMaxListBytes);
  if (text.find('\0') != std::string::npos) {
    fail("{}: a list must be text with one path on each line, but this holds zero bytes",
         list.native());
  }
  const size_t first = found.size();
  const std::vector<std::string_view> lines = list_lines(text);
  const fs::path base = base_of(list, lines);
  for (const std::string_view line : lines) {
    InterruptScope::poll();
    const fs::path path = find_file(line, base).value_or(base / trim(line));
    if (found.size() == first && !has_image_extension(path) && !is_present(path)) {
      fail(
          "{}: its first line, {}, is not a file; a list has one path on each line, with no "
          "heading and no other columns",
          list.native(), quote(line));
    }
    found.push_back({path.native(), {}});
  }
  place_under_common_folder(std::span(found).subspan(first));
}

}  // namespace

bool is_clutter(std::string_view name) {
  return name.starts_with('.') || name.ends_with(".partial") || name == "__MACOSX" ||
         name == "@eaDir" || name == "$RECYCLE.BIN";
}

/// Folders of images often hold arrays too: labels, and the results of runs, which have an index.
bool holds_image(const fs::path& path) {
  const bool named_array = is_named_for(path, kNpy);
  if (has_image_extension(path) && !named_array) return true;
  if (named_array && is_present(fs::path(path).replace_extension(".jsonl"))) return false;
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

std::vector<std::string_view> list_lines(std::string_view text) {
  std::vector<std::string_view> lines;
  while (!text.empty()) {
    const std::string_view line = text.substr(0, text.find_first_of("\r\n"));
    if (!trim(line).empty()) lines.push_back(line);
    text.remove_prefix(std::min(line.size() + 1, text.size()));
  }
  return lines;
}

std::vector<Listed> list_images(std::span<const std::string> arguments) {
  std::vector<Listed> found;
  for (const std::string& argument : arguments) {
    const fs::path path = argument;
    std::error_code ignored;
    if (argument.starts_with('@') && !is_present(path)) {
      add_list(argument.substr(1), found);
    } else if (fs::is_directory(path, ignored)) {
      // Several folders keep their own names in a mirrored tree, as with `cp -r`.
      const fs::path name = fs::canonical(path, ignored).filename();
      std::vector<Listed> inside;
      FolderWalk(inside).walk(path, arguments.size() > 1 ? name : fs::path());
      if (!std::ranges::all_of(inside, is_side_file, &Listed::path)) {
        std::erase_if(inside, [](const Listed& file) { return is_side_file(file.path); });
      }
      found.insert(found.end(), std::move_iterator(inside.begin()),
                   std::move_iterator(inside.end()));
    } else if (!has_image_extension(path) && !is_present(path)) {
      fail_file(path, "open", ENOENT);  // It was probably meant for a folder, not for one input.
    } else {
      found.push_back({argument, path.filename().native()});
    }
  }
  return found;
}

}  // namespace pixlane::detail
