#include "datasets/sample_index.h"

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <optional>

#include "codecs/codec.h"
#include "core/fail.h"
#include "core/function_ref.h"
#include "core/interrupt.h"
#include "core/text.h"
#include "datasets/folders.h"
#include "datasets/shard.h"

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
  /// Is given each file's path, its path from the first folder, and its type.
  using Visit = FunctionRef<void(const fs::path&, const std::string&, fs::file_type)>;

  FolderWalk(fs::path passed_over, Visit visit)
      : passed_over_(std::move(passed_over)), visit_(visit) {}

  void walk(const fs::path& folder, const std::string& relative) {
    // A link may lead back to a folder that is being walked.
    if (std::ranges::any_of(ancestors_, [&](const auto& up) { return is_same_file(up, folder); })) {
      return;
    }
    ancestors_.push_back(folder);
    for (const auto& [name, type] : folder_entries(folder)) {
      InterruptScope::poll();
      const fs::path path = folder / name;
      if (type != fs::file_type::directory) {
        visit_(path, relative + name, type);
      } else if (passed_over_.empty() || !is_same_file(path, passed_over_)) {
        walk(path, relative + name + '/');
      }
    }
    ancestors_.pop_back();
  }

 private:
  fs::path passed_over_;
  Visit visit_;
  std::vector<fs::path> ancestors_;
};

/// The file that a line means, if it is there. The line as it stands comes first, since any byte
/// may be in a name; then without the spaces, quotes and backslashes that people and programs add;
/// and last in Windows' encoding.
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
  const auto converted = from_windows_1252(forward);
  if (converted && is_present(base / *converted)) return base / *converted;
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

/// A shard's images go in a folder that has its name, without ".tar".
std::string place_of_shard(std::string_view relative) {
  return std::string(relative.substr(0, relative.rfind('.'))) + '/';
}

}  // namespace

std::string confined(std::string_view path) {
  std::string kept;
  while (!path.empty()) {
    const std::string_view part = path.substr(0, path.find('/'));
    path.remove_prefix(std::min(part.size() + 1, path.size()));
    if (part.empty() || part == ".") continue;
    kept.append(kept.empty() ? "" : "/").append(part == ".." ? "__" : part);
  }
  std::ranges::replace(kept, '\0', '_');
  return kept;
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

SampleIndex::SampleIndex(std::span<const std::string> arguments, SampleIndexOptions options)
    : options_(std::move(options)) {
  for (const std::string& argument : arguments) add_argument(argument, arguments.size() == 1);
}

void SampleIndex::add_argument(const std::string& argument, bool is_alone) {
  InterruptScope::poll();
  const fs::path path = argument;
  std::error_code ignored;
  const fs::file_status status = fs::status(path, ignored);
  const bool is_there = fs::exists(status);
  if (fs::is_directory(status)) {
    add_folder(path, is_alone);
  } else if (!is_there && argument.starts_with('@')) {
    add_list(argument.substr(1));
  } else if (const auto names = expand_range(is_there ? "" : argument); !names.empty()) {
    for (const std::string& name : names) add_argument(name, false);
  } else if (!is_there && !has_image_extension(path)) {
    fail_file(path, "open", ENOENT);  // It was probably meant for a folder or a shard.
  } else if (is_archive(argument)) {
    add_shard(argument, is_alone ? "" : place_of_shard(path.filename().native()));
  } else {
    if (origins_.empty() || origins_.back().kind != Origin::Kind::kFile) origins_.emplace_back();
    add(argument);
  }
}

void SampleIndex::add_folder(const fs::path& folder, bool is_alone) {
  // Several folders keep their own names in a mirrored tree, as with `cp -r`.
  std::error_code ignored;
  const fs::path name = is_alone ? fs::path() : fs::canonical(folder, ignored).filename();
  origins_.push_back({Origin::Kind::kFolder, folder / "", name / ""});
  const int64_t first = size();
  std::vector<std::string> shards;
  std::vector<std::string> packed;
  const auto visit = [&](const fs::path& path, const std::string& relative, fs::file_type type) {
    if (options_.opens_shards && is_shard(relative)) {
      shards.push_back(relative);
    } else if (counts_as_image(path, type)) {
      add(relative);
    } else if (is_archive(relative)) {
      packed.push_back(path);
    }
  };
  FolderWalk(options_.passed_over, visit).walk(folder, "");

  const auto is_side = [&](const Entry& entry) { return is_side_file(key_of(entry)); };
  if (!shards.empty() || !std::all_of(entries_.begin() + first, entries_.end(), is_side)) {
    entries_.erase(std::remove_if(entries_.begin() + first, entries_.end(), is_side),
                   entries_.end());
  }
  if (size() == first) {
    for (const std::string& archive : packed) {
      warnings_.push_back(
          fmt::format("{}: it is passed over, as {}", archive, kPackedArchiveAdvice));
    }
    for (const std::string& shard : shards) add(shard);
    open_shards(first);
  } else if (!shards.empty()) {
    warnings_.push_back(fmt::format(
        "{}: shards are passed over in a folder that has images; name them to read them",
        (folder / shards.front()).native()));
  }
}

void SampleIndex::add_list(const fs::path& list) {
  const std::string text = read_text(list, kMaxListBytes);
  if (text.find('\0') != std::string::npos) {
    fail("{}: a list must be text with one path on each line, but this holds zero bytes",
         list.native());
  }
  const int64_t first = size();
  const std::vector<std::string_view> lines = list_lines(text);
  const fs::path base = base_of(list, lines);
  here_ = fs::current_path();
  // The tree starts at the deepest folder that holds them all.
  std::string& common = origins_.emplace_back(Origin{Origin::Kind::kList}).place;
  bool has_shards = false;
  for (const std::string_view line : lines) {
    InterruptScope::poll();
    const fs::path path = find_file(line, base).value_or(base / trim(line));
    has_shards = has_shards || is_archive(path.native());
    if (size() == first && !has_shards && !has_image_extension(path) && !is_present(path)) {
      fail(
          "{}: its first line, {}, is not a file; a list has one path on each line, with no "
          "heading and no other columns",
          list.native(), quote(line));
    }
    const std::string whole = (here_ / path).lexically_normal();
    if (size() == first) common = whole;
    common.resize(std::ranges::mismatch(common, whole).in1 - common.begin());
    common.resize(common.rfind('/') + 1);
    add(path.native());
  }
  if (has_shards) open_shards(first);
}

void SampleIndex::open_shards(int64_t first) {
  const std::vector<Entry> named(entries_.begin() + first, entries_.end());
  entries_.resize(first);
  for (const Entry& entry : named) {
    if (is_archive(name_of(entry))) {
      add_shard(key_of(entry), place_of_shard(relative_of(entry)));
    } else {
      entries_.push_back(entry);
    }
  }
}

void SampleIndex::add_shard(const std::string& shard, const std::string& place) {
  origins_.push_back({Origin::Kind::kShard, shard + '/', place});
  const int64_t first = size();
  PassedOver passed;
  try {
    if (!is_shard(shard)) fail("{}: {}", shard, kPackedArchiveAdvice);
    const auto visit = [this](std::string_view name, const Label& /*label*/, const Extent& extent) {
      add(name, extent);
    };
    list_shard(shard, visit, passed);
  } catch (const Error& error) {
    if (!is_of_one_sample(error)) throw;
    origins_.push_back({Origin::Kind::kShard, shard, place, std::current_exception()});
    add("");
  }
  if (size() == first) {
    warnings_.push_back(
        fmt::format("{}: it has no images; archives within it are not opened", shard));
  } else if (passed.count > 0) {
    warnings_.push_back(
        fmt::format("{}: {} image{} passed over, such as {} beside {}, since names that agree up "
                    "to the first dot are one sample; unpack the shard to read them all",
                    shard, passed.count, passed.count == 1 ? " is" : "s are", quote(passed.example),
                    quote(passed.beside)));
  }
}

void SampleIndex::add(std::string_view name, const Extent& extent) {
  entries_.push_back({std::ssize(names_), static_cast<uint32_t>(name.size()),
                      static_cast<uint32_t>(origins_.size() - 1), extent});
  names_ += name;
}

bool SampleIndex::is_archive(std::string_view path) const {
  return options_.opens_shards && (is_shard(path) || is_packed_archive(path));
}

std::string_view SampleIndex::name_of(const Entry& entry) const {
  return std::string_view(names_).substr(entry.name_at, entry.name_bytes);
}

std::string SampleIndex::key_of(const Entry& entry) const {
  return std::string(origins_[entry.origin].prefix).append(name_of(entry));
}

std::string SampleIndex::relative_of(const Entry& entry) const {
  const Origin& origin = origins_[entry.origin];
  const std::string name(name_of(entry));
  switch (origin.kind) {
    case Origin::Kind::kFile: return fs::path(name).filename();
    case Origin::Kind::kFolder: return origin.place + name;
    case Origin::Kind::kList:
      return (here_ / name).lexically_normal().native().substr(origin.place.size());
    case Origin::Kind::kShard: break;
  }
  return confined(origin.place + name);
}

std::string SampleIndex::key(int64_t index) const { return key_of(entries_[index]); }

std::string SampleIndex::relative(int64_t index) const { return relative_of(entries_[index]); }

std::string SampleIndex::holder(int64_t index) const {
  if (!is_member(index)) return key(index);
  const std::string& prefix = origins_[entries_[index].origin].prefix;
  return prefix.substr(0, prefix.size() - 1);
}

bool SampleIndex::is_member(int64_t index) const {
  return origins_[entries_[index].origin].kind == Origin::Kind::kShard && !is_fault(index);
}

bool SampleIndex::is_fault(int64_t index) const {
  return origins_[entries_[index].origin].fault != nullptr;
}

StoredFile SampleIndex::file(int64_t index) const {
  if (is_fault(index)) std::rethrow_exception(origins_[entries_[index].origin].fault);
  if (!is_member(index)) return {key(index)};
  if (is_symbolic_link(entries_[index].extent)) {
    fail("{}: it is a symbolic link; make the shard with tar --dereference", key(index));
  }
  return {key(index), holder(index), entries_[index].extent};
}

}  // namespace pixlane::detail
