#include "datasets/sample_index.h"

#include <algorithm>
#include <array>
#include <cerrno>
#include <filesystem>
#include <optional>

#include "codecs/codec.h"
#include "core/fail.h"
#include "core/interrupt.h"
#include "core/json.h"
#include "core/text.h"
#include "datasets/folders.h"
#include "datasets/headed_list.h"
#include "datasets/shard.h"
#include "datasets/table.h"

namespace pixlane::detail {
namespace {

namespace fs = std::filesystem;

constexpr int64_t kMaxListBytes = int64_t{8} << 30;
// These are the most that the fields of an entry can hold.
constexpr uint64_t kMaxNameOffset = (uint64_t{1} << 40) - 1;
constexpr uint64_t kMaxNameBytes = (uint64_t{1} << 23) - 1;

bool is_present(const fs::path& path) {
  std::error_code ignored;
  return fs::exists(path, ignored);
}

bool is_same_file(const fs::path& a, const fs::path& b) {
  std::error_code ignored;
  return fs::equivalent(a, b, ignored);
}

bool is_archive(std::string_view path) { return is_shard(path) || is_packed_archive(path); }

/// Returns the file that a line of a list means, if it is there. The line is first tried as it
/// stands, since a name may start or end with a space or a quote.
std::optional<fs::path> find_file(std::string_view line, const fs::path& base) {
  if (is_present(base / line)) return base / line;
  std::string_view bare = trim(line);
  if (bare.size() > 2 && bare.front() == '"' && bare.back() == '"') {
    bare = bare.substr(1, bare.size() - 2);
  }
  const fs::path path = listed_path(std::string(bare), base);
  return is_present(path) ? std::optional(path) : std::nullopt;
}

/// Returns the folder that a list's relative paths start from. That is the working folder, or the
/// list's own if more of the files are there.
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
    throw InvalidArgument(list.native(),
                          fmt::format("{} is both in the working folder and beside the list; run "
                                      "from the list's folder, or move the list to the working one",
                                      quote(doubtful)));
  }
  return lead > 0 ? beside : fs::path();
}

/// A shard's images go in a folder that has its name, without ".tar".
std::string place_of_shard(std::string_view relative) {
  return std::string(relative.substr(0, relative.rfind('.'))) + '/';
}

void check_label_count(size_t files, size_t labels) {
  if (files != labels) fail("there are {} files but {} labels", files, labels);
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

SampleIndex::SampleIndex(std::span<const std::string> files, std::span<const int64_t> labels)
    : options_{.labels = Labels::kRequired} {
  check_label_count(files.size(), labels.size());
  for (size_t i = 0; i < files.size(); ++i) add_file(files[i], labels[i]);
}

SampleIndex::SampleIndex(std::span<const std::string> files, std::span<const std::string> labels)
    : options_{.labels = Labels::kRequired} {
  check_label_count(files.size(), labels.size());
  LabelColumn column("item");
  for (int64_t i = 0; i < std::ssize(labels); ++i) column.see(labels[i], i);
  for (size_t i = 0; i < files.size(); ++i) add_file(files[i], column.parse(labels[i]));
}

void SampleIndex::add_argument(const std::string& argument, bool is_alone) {
  InterruptScope::poll();
  const fs::path path = argument;
  std::error_code ignored;
  const fs::file_status status = fs::status(path, ignored);
  const bool is_there = fs::exists(status);
  if (fs::is_directory(status)) {
    reads_labels() ? add_labelled_folder(path) : add_folder(path, is_alone);
  } else if (!is_there && argument.starts_with('@')) {
    reads_labels() ? add_table(argument.substr(1)) : add_list(argument.substr(1));
  } else if (const auto names = expand_range(is_there ? "" : argument); !names.empty()) {
    for (const std::string& name : names) add_argument(name, false);
  } else if (!is_there && !has_image_extension(path)) {
    fail_file(path, "open", ENOENT);  // It was probably meant for a folder or a shard.
  } else {
    add_by_kind(argument, is_alone);
  }
}

void SampleIndex::add_by_kind(const std::string& argument, bool is_alone) {
  const fs::path path = argument;
  if (is_archive(argument)) {
    add_shard(argument, is_alone ? "" : place_of_shard(path.filename().native()));
  } else if (reads_labels() && is_table(argument)) {
    add_table(path);
  } else if (options_.labels == Labels::kRequired && is_coco(argument)) {
    if (!is_alone) throw InvalidArgument(argument, "COCO's JSON must be the only source");
    add_coco(path);
  } else if (!reads_labels() || has_image_extension(path) || holds_image(path)) {
    add_file(argument);
  } else {
    throw InvalidArgument(argument,
                          "it is not a folder, an image, a .tar shard, COCO's .json, or a list "
                          "ending in .csv, .tsv or .txt");
  }
}

std::vector<std::string> SampleIndex::add_tree(const fs::path& folder, std::string place,
                                               const FolderSet& passed_over) {
  origins_.push_back({Origin::Kind::kFolder, folder / "", std::move(place)});
  const int64_t first = size();
  std::vector<std::string> archives;
  walk_folder(folder, passed_over,
              [&](const fs::path& path, const std::string& relative, fs::file_type type) {
                if ((reads_labels() || !is_shard(relative)) && counts_as_image(path, type)) {
                  add(relative);
                } else if (!reads_labels() && is_archive(relative)) {
                  archives.push_back(relative);
                }
              });
  const auto is_side = [&](const Entry& entry) { return is_side_file(key_of(entry)); };
  if (std::ranges::any_of(archives, is_shard) ||
      !std::all_of(entries_.begin() + first, entries_.end(), is_side)) {
    entries_.erase(std::remove_if(entries_.begin() + first, entries_.end(), is_side),
                   entries_.end());
  }
  return archives;
}

void SampleIndex::add_folder(const fs::path& folder, bool is_alone) {
  // Several folders keep their own names in a mirrored tree, as with `cp -r`.
  std::error_code ignored;
  const fs::path name = is_alone ? fs::path() : fs::canonical(folder, ignored).filename();
  FolderSet passed_over;
  passed_over.insert(options_.passed_over);
  const int64_t first = size();
  const std::vector<std::string> archives = add_tree(folder, name / "", passed_over);
  if (size() == first) {
    for (const std::string& archive : archives) {
      if (is_shard(archive)) {
        add(archive);
      } else {
        warnings_.push_back(fmt::format("{}: it is passed over, as {}", (folder / archive).native(),
                                        kPackedArchiveAdvice));
      }
    }
    open_shards(first);
  } else if (const auto shard = std::ranges::find_if(archives, is_shard); shard != archives.end()) {
    warnings_.push_back(fmt::format(
        "{}: shards are passed over in a folder that has images; name them to read them",
        (folder / *shard).native()));
  }
}

/// The folder may hold class folders, shards, or images without labels, but only one of the three.
void SampleIndex::add_labelled_folder(const fs::path& folder) {
  std::vector<std::string> classes;
  std::vector<fs::path> shards;
  std::vector<fs::path> images;
  // A link from one class to another, or to their parent, would give its images a wrong label.
  FolderSet passed_over;
  passed_over.insert(folder);
  for (const auto& [name, type] : folder_entries(folder)) {
    const fs::path path = folder / name;
    if (type == fs::file_type::directory) {
      classes.push_back(name);
      passed_over.insert(path);
    } else if (is_shard(name)) {
      shards.push_back(path);
    } else if (counts_as_image(path, type)) {
      images.push_back(path);
    }
  }
  const bool has_images = !std::ranges::all_of(images, is_side_file);
  if (has_images && !classes.empty() && shards.empty() && options_.labels == Labels::kOptional) {
    add_tree(folder, "", FolderSet());
    return;
  }

  const int64_t first = size();
  for (const std::string& name : classes) {
    int64_t index = size();
    add_tree(folder / name, "", passed_over);
    for (; index < size(); ++index) set_label(index, name);
  }
  const bool has_classes = size() > first;
  if (has_images || has_classes || !shards.empty()) std::erase_if(images, is_side_file);
  if (has_classes && has_images) {
    throw InvalidArgument(
        folder.native(),
        fmt::format("it has class folders, such as {}, but {} is in none; move it, or give a list "
                    "of files",
                    quote(class_names_[labels_[first]]), quote(images[0].filename().native())));
  }
  if (!shards.empty() && (has_classes || has_images)) {
    throw InvalidArgument(folder.native(),
                          "it has both images and .tar shards; give a list of the ones to read");
  }
  if (has_classes) {
    // A class that has no images keeps its number, so that other splits agree with this one.
    for (const std::string& name : classes) class_id(name);
  }
  for (const fs::path& shard : shards) add_shard(shard, "");
  for (const fs::path& image : images) add_file(image.native());
}

void SampleIndex::add_list(const fs::path& list) {
  const std::string text = read_text(list, kMaxListBytes);
  if (text.find('\0') != std::string::npos) {
    throw InvalidArgument(
        list.native(), "a list must be text with one path on each line, but this holds zero bytes");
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
      throw InvalidArgument(list.native(),
                            fmt::format("its first line, {}, is not a file; a list has one path on "
                                        "each line, with no heading and no other columns",
                                        quote(line)));
    }
    const std::string whole = (here_ / path).lexically_normal();
    if (size() == first) common = whole;
    common.resize(std::ranges::mismatch(common, whole).in1 - common.begin());
    common.resize(common.rfind('/') + 1);
    add(path.native());
  }
  if (has_shards) open_shards(first);
}

void SampleIndex::add_table(const fs::path& table) {
  origins_.push_back({Origin::Kind::kTable});
  if (!options_.shard_fields.are_usual() || !options_.root.empty()) {
    add_named_columns(table);
    return;
  }
  read_table(table, [this](std::string_view file, const Label& label) {
    add(file);
    set_label(size() - 1, options_.shard_fields.label ? Label() : label);
  });
}

void SampleIndex::add_named_columns(const fs::path& table) {
  const ShardFields& wanted = options_.shard_fields;
  std::vector<std::string> likely(kImageHeadings.begin(), kImageHeadings.end());
  likely.insert(likely.end(), {wanted.image, wanted.label.value_or("")});
  const HeadedList list(table, likely);
  const auto usual = [&](std::span<const std::string_view> names, const char* otherwise) {
    const auto found = find_heading(list.headings(), names);
    return found ? list.headings()[*found] : otherwise;
  };
  const std::string image = wanted.image.empty() ? usual(kImageHeadings, "image") : wanted.image;
  const bool may_have_labels = list.headings().size() == 2 && wanted.others.empty();
  const std::string label =
      wanted.label.value_or(usual(kLabelHeadings, may_have_labels ? "label" : ""));
  const auto files = list.files(image, options_.root.empty() ? list.base_of(image) : options_.root);
  const auto labels = label.empty() ? std::vector<std::string>() : list.texts(label);
  const int64_t first = size();
  field_texts_.resize((first + files.size()) * wanted.others.size());
  for (size_t which = 0; which < wanted.others.size(); ++which) {
    int64_t index = first;
    for (std::string& cell : list.texts(wanted.others[which])) {
      field_texts_[index++ * wanted.others.size() + which] = std::move(cell);
    }
  }
  try {
    LabelColumn column("line");
    for (size_t row = 0; row < labels.size(); ++row) column.see(labels[row], list.line(row));
    for (size_t row = 0; row < files.size(); ++row) {
      if (files[row].empty()) fail("line {} has no path", list.line(row));
      if (is_url(files[row])) fail("line {} has a URL, which only Python fetches", list.line(row));
      add(files[row]);
      set_label(size() - 1, labels.empty() ? Label() : column.parse(labels[row]));
    }
  } catch (...) {
    rethrow_from(table.native());
  }
}

void SampleIndex::add_coco(const fs::path& path) {
  const ShardFields& wanted = options_.shard_fields;
  if (!wanted.image.empty() || !wanted.label.value_or("").empty()) {
    fail("COCO's JSON has no columns to choose; root names its images' folder");
  }
  const fs::path folder = options_.root.empty() ? path.parent_path() : options_.root;
  const Coco& coco = coco_.emplace(read_coco(path, wanted.others));
  check_images_exist(coco, path, folder);
  for (const Coco::Image& image : coco.images) {
    add_file((folder / image.file).native());
    for (const Value& value : image.fields) {
      const auto* text = value.get_if<std::string>();
      field_texts_.push_back(text != nullptr ? *text : to_json(value));
    }
  }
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
  const auto add_whole = [&](const std::exception_ptr& fault) {
    origins_.push_back({Origin::Kind::kWholeShard, shard, place, fault});
    add("");
  };
  if (!options_.opens_shards && is_shard(shard)) {
    add_whole(nullptr);
    return;
  }
  origins_.push_back({Origin::Kind::kShard, shard + '/', place});
  const int64_t first = size();
  const auto visit = [this](const ShardReader::Image& image) {
    add(image.name, image.extent, image.stamp);
    set_label(size() - 1, image.label);
    fields_.insert(fields_.end(), image.fields.begin(), image.fields.end());
  };
  ShardReader reader(options_.labels, visit, options_.shard_fields);
  try {
    reader.read(shard);
  } catch (const Error& error) {
    const bool is_refused =
        options_.labels == Labels::kRequired || (reads_labels() && !is_shard(shard));
    if (is_refused || !is_of_one_sample(error)) throw;
    add_whole(std::current_exception());
  }
  for (int64_t index = first; options_.labels == Labels::kOptional && index < size(); ++index) {
    const Entry& entry = entries_[index];
    if (entry.has_label == 0) set_label(index, reader.stray_label(name_of(entry)));
  }
  const std::string warning =
      size() == first ? "it has no images; archives within it are not opened" : reader.warning();
  if (!warning.empty()) warnings_.push_back(fmt::format("{}: {}", shard, warning));
}

void SampleIndex::add_file(std::string_view path, const Label& label) {
  if (origins_.empty() || origins_.back().kind != Origin::Kind::kFile) origins_.emplace_back();
  add(path);
  set_label(size() - 1, label);
}

void SampleIndex::add(std::string_view name, const Extent& extent, uint32_t stamp) {
  if (name.size() > kMaxNameBytes) {
    fail<LimitError>("the name {} is longer than {} bytes", quote(name), kMaxNameBytes);
  }
  Entry entry{0, 0, 0, static_cast<uint32_t>(origins_.size() - 1), stamp, extent};
  entry.name_at = names_.size() & kMaxNameOffset;
  entry.name_bytes = name.size() & kMaxNameBytes;
  entries_.push_back(entry);
  names_ += name;
}

void SampleIndex::set_label(int64_t index, const Label& label) {
  if (label.index() == 0 && options_.labels != Labels::kRequired) return;
  const auto* name = std::get_if<std::string_view>(&label);
  if (first_labelled_ < 0) {
    first_labelled_ = index;
    labels_are_names_ = name != nullptr;
  } else if (const size_t kind = this->label(first_labelled_).index(); label.index() != kind) {
    constexpr std::array kKinds{"no label", "a number for a label", "a name for a label"};
    fail("{} has {}, but {} has {}", key(index), kKinds[label.index()], key(first_labelled_),
         kKinds[kind]);
  }
  if (label.index() == 0) return;
  labels_.resize(entries_.size());
  labels_[index] = name != nullptr ? class_id(*name) : std::get<int64_t>(label);
  entries_[index].has_label = 1;
}

int64_t SampleIndex::class_id(std::string_view name) {
  if (const auto found = class_ids_.find(name); found != class_ids_.end()) return found->second;
  class_names_.emplace_back(name);
  return class_ids_[class_names_.back()] = std::ssize(class_names_) - 1;
}

const SampleIndex::Origin& SampleIndex::origin(int64_t index) const {
  return origins_[entries_[index].origin];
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
    case Origin::Kind::kFile:
    case Origin::Kind::kTable: return fs::path(name).filename();
    case Origin::Kind::kFolder: return origin.place + name;
    case Origin::Kind::kList:
      return (here_ / name).lexically_normal().native().substr(origin.place.size());
    case Origin::Kind::kShard:
    case Origin::Kind::kWholeShard: break;
  }
  return confined(origin.place + name);
}

std::string SampleIndex::key(int64_t index) const { return key_of(entries_[index]); }

std::string SampleIndex::relative(int64_t index) const { return relative_of(entries_[index]); }

std::string SampleIndex::holder(int64_t index) const {
  if (!is_member(index)) return key(index);
  const std::string& prefix = origin(index).prefix;
  return prefix.substr(0, prefix.size() - 1);
}

bool SampleIndex::is_member(int64_t index) const {
  return origin(index).kind == Origin::Kind::kShard;
}

bool SampleIndex::is_fault(int64_t index) const { return origin(index).fault != nullptr; }

bool SampleIndex::is_unopened_shard(int64_t index) const {
  return origin(index).kind == Origin::Kind::kWholeShard && !is_fault(index);
}

StoredFile SampleIndex::file(int64_t index) const {
  if (is_fault(index)) std::rethrow_exception(origin(index).fault);
  if (!is_member(index)) return {key(index)};
  const Entry& entry = entries_[index];
  if (is_symbolic_link(entry.extent)) {
    throw InvalidArgument(key(index),
                          "it is a symbolic link; make the shard with tar --dereference");
  }
  return {key(index), holder(index), entry.extent, entry.stamp};
}

std::string SampleIndex::field(int64_t index, size_t which) const {
  const std::vector<std::string>& names = options_.shard_fields.others;
  if (!is_member(index)) return field_texts_[index * names.size() + which];
  const ShardMember& member = fields_[index * names.size() + which];
  if (is_symbolic_link(member.extent)) {
    throw InvalidArgument(key(index), fmt::format("it has no {}", names[which]));
  }
  InputFile file({key(index), holder(index), member.extent, member.stamp});
  return std::string(as_text(file.all()));
}

void SampleIndex::check_fields(const ShardFields& wanted) const {
  if (coco_ || (wanted.are_usual() && options_.root.empty())) return;
  const auto is_row = [&](int64_t index) { return origin(index).kind == Origin::Kind::kTable; };
  for (int64_t index = 0; index < size(); ++index) {
    if (!is_row(index) && !options_.root.empty()) fail("root is only for lists and COCO's JSON");
    if (!is_row(index) && !is_member(index)) {
      fail("{} is in no shard, so it has no fields to choose", key(index));
    }
    if (is_row(index) != is_row(0) && !wanted.others.empty()) {
      fail("fields cannot be read from both lists and shards");
    }
  }
  if (size() > 0 && is_row(0)) return;
  for (size_t which = 0; which < wanted.others.size(); ++which) {
    size_t at = which;
    while (at < fields_.size() && is_symbolic_link(fields_[at].extent)) at += wanted.others.size();
    if (at >= fields_.size()) fail("no sample has the field {}", quote(wanted.others[which]));
  }
}

Label SampleIndex::label(int64_t index) const {
  if (entries_[index].has_label == 0) return {};
  return labels_are_names_ ? Label(class_names_[labels_[index]]) : Label(labels_[index]);
}

}  // namespace pixlane::detail
