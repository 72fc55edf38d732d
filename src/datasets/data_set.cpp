#include "datasets/data_set.h"

#include <algorithm>
#include <array>
#include <cerrno>

#include "codecs/codec.h"
#include "core/fail.h"
#include "core/interrupt.h"
#include "core/text.h"
#include "datasets/folders.h"
#include "datasets/sample_index.h"
#include "datasets/shard.h"
#include "datasets/table.h"

namespace pixlane::detail {
namespace {

namespace fs = std::filesystem;

bool is_table(const fs::path& path) {
  constexpr auto kEndings =
      std::to_array<std::string_view>({".csv", ".tsv", ".txt", ".lst", ".list"});
  const std::string name = lower_case(path.native());
  return std::ranges::any_of(kEndings,
                             [&](std::string_view ending) { return name.ends_with(ending); });
}

}  // namespace

DataSet::DataSet(std::span<const fs::path> sources) {
  for (const fs::path& source : sources) add_source(source);
  if (samples_.empty() && sources.size() == 1) {
    fail("{}: it holds no images", sources.front().native());
  }
  finish();
}

DataSet::DataSet(std::span<const fs::path> files, std::span<const int64_t> labels) {
  if (files.size() != labels.size()) {
    fail("there are {} files but {} labels", files.size(), labels.size());
  }
  for (size_t i = 0; i < files.size(); ++i) add(files[i].native(), labels[i]);
  finish();
}

void DataSet::add_source(const fs::path& source) {
  InterruptScope::poll();
  std::error_code ignored;
  const fs::file_status status = fs::status(source, ignored);
  const auto add_table = [this](const fs::path& table) {
    read_table(table, [this](std::string_view path, const Label& label) { add(path, label); });
  };
  if (fs::is_directory(status)) {
    add_folder(source);
  } else if (const auto names =
                 fs::exists(status) ? std::vector<std::string>() : expand_range(source.native());
             !names.empty()) {
    for (const std::string& name : names) add_source(name);
  } else if (!fs::exists(status) && source.native().starts_with('@')) {
    add_table(source.native().substr(1));
  } else if (!fs::exists(status) && !has_image_extension(source)) {
    fail_file(source, "open", ENOENT);
  } else if (is_packed_archive(source.native())) {
    fail("{}: {}", source.native(), kPackedArchiveAdvice);
  } else if (is_shard(source.native())) {
    add_shard(source);
  } else if (is_table(source)) {
    add_table(source);
  } else if (has_image_extension(source) || holds_image(source)) {
    add(source.native(), {});
  } else {
    fail("{}: it is not a folder, an image, a .tar shard, or a list ending in .csv, .tsv or .txt",
         source.native());
  }
}

/// It may hold class folders, shards, or images that have no labels; but only one of the three.
void DataSet::add_folder(const fs::path& folder) {
  std::vector<fs::path> shards;
  std::vector<fs::path> images;
  std::vector<std::string> classes;
  for (const auto& [name, type] : folder_entries(folder)) {
    const fs::path path = folder / name;
    if (type == fs::file_type::directory) {
      classes.push_back(name);
    } else if (is_shard(name)) {
      shards.push_back(path);
    } else if (counts_as_image(path, type)) {
      images.push_back(path);
    }
  }
  if (!std::ranges::all_of(images, is_side_file) || !shards.empty()) {
    std::erase_if(images, is_side_file);
  }
  const int64_t before = size();
  for (const std::string& name : classes) {
    const SampleIndex files(std::array{(folder / name).native()}, {.opens_shards = false});
    for (int64_t index = 0; index < files.size(); ++index) {
      std::erase_if(images, is_side_file);
      if (!images.empty()) {
        fail(
            "{}: it has class folders, such as {}, but {} is in none; move it, or give a list of "
            "files",
            folder.native(), quote(name), quote(images.front().filename().native()));
      }
      add(files.key(index), name);
    }
  }
  if (!shards.empty() && (size() > before || !images.empty())) {
    fail("{}: it has both images and .tar shards; give a list of the ones to read",
         folder.native());
  }
  if (size() > before) {
    // A class that has no images keeps its number, so that other splits agree with this one.
    for (const std::string& name : classes) number_of_class(name);
  }
  for (const fs::path& shard : shards) add_shard(shard);
  for (const fs::path& image : images) add(image.native(), {});
}

void DataSet::add_shard(const fs::path& shard) {
  shards_.push_back(shard.native());
  read_shard(shard, Labels::kRead,
             [this](std::string_view name, const Label& label, const Extent& extent) {
               add(name, label, extent);
             });
}

void DataSet::add(std::string_view name, const Label& label, std::optional<Extent> in_last_shard) {
  names_ += name;
  Sample& sample = samples_.emplace_back(Sample{std::ssize(names_), 0,
                                                in_last_shard ? std::ssize(shards_) - 1 : -1,
                                                in_last_shard.value_or(Extent{})});
  if (size() == 1) label_kind_ = label.index();
  if (label.index() != label_kind_) {
    constexpr std::array kKinds{"no label", "a number for a label", "a name for a label"};
    fail("{} has {}, but {} has {}", key(size() - 1), kKinds[label.index()], key(0),
         kKinds[label_kind_]);
  }
  if (const auto* number = std::get_if<int64_t>(&label)) sample.label = *number;
  if (const auto* text = std::get_if<std::string_view>(&label)) {
    sample.label = number_of_class(*text);
  }
}

int64_t DataSet::number_of_class(std::string_view name) {
  const auto found = class_numbers_.find(name);
  if (found != class_numbers_.end()) return found->second;
  return class_numbers_.emplace(name, std::ssize(class_numbers_)).first->second;
}

void DataSet::finish() {
  if (samples_.empty()) fail("the source has no images");
  names_.shrink_to_fit();
  samples_.shrink_to_fit();
  if (class_numbers_.empty()) return;
  std::vector<int64_t> places(class_numbers_.size());
  for (const auto& [name, number] : std::exchange(class_numbers_, {})) {
    places[number] = std::ssize(classes_);
    classes_.push_back(name);
  }
  for (Sample& sample : samples_) sample.label = places[sample.label];
}

std::string_view DataSet::name(int64_t index) const {
  const int64_t begin = index > 0 ? samples_[index - 1].name_end : 0;
  return std::string_view(names_).substr(begin, samples_[index].name_end - begin);
}

std::string DataSet::key(int64_t index) const {
  const auto packed = member(index);
  return packed ? fmt::format("{}/{}", packed->shard, name(index)) : std::string(name(index));
}

std::optional<DataSet::Member> DataSet::member(int64_t index) const {
  const Sample& sample = samples_[index];
  if (sample.shard < 0) return std::nullopt;
  return Member{shards_[sample.shard], sample.extent};
}

/// FNV-1a. Saved states hold it, so it must not change.
uint64_t DataSet::fingerprint() const {
  uint64_t hash = 0xCBF29CE484222325;
  const auto mix = [&](uint64_t value) { hash = (hash ^ value) * 0x100000001B3; };
  for (int64_t index = 0; index < size(); ++index) {
    const std::string_view path = name(index);
    for (const char byte : path.substr(path.rfind('/') + 1)) mix(static_cast<uint8_t>(byte));
    mix(label(index));
  }
  return hash;
}

}  // namespace pixlane::detail
