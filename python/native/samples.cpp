#include "samples.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <map>

#include "core/fail.h"
#include "core/text.h"
#include "datasets/data_set.h"
#include "datasets/folders.h"
#include "datasets/sample_index.h"
#include "datasets/shard.h"
#include "interpreter.h"

namespace pixlane::python {
namespace {

namespace fs = std::filesystem;
using namespace nb::literals;
using detail::DataSet;

nb::bytes to_bytes(std::string_view text) { return nb::bytes(text.begin(), text.size()); }

/// What is directly in a folder.
struct Contents {
  std::vector<fs::path> shards;
  bool has_folders = false;
  bool has_images = false;
};

Contents contents_of(const fs::path& folder) {
  Contents contents;
  for (const auto& [name, type] : detail::folder_entries(folder)) {
    const fs::path path = folder / name;
    if (type == fs::file_type::directory) {
      contents.has_folders = true;
    } else if (detail::is_shard(path.native())) {
      contents.shards.push_back(path);
    } else if (detail::counts_as_image(path, type) && !detail::is_side_file(path)) {
      contents.has_images = true;
    }
  }
  return contents;
}

/// A loader refuses a folder with images both in it and below it, as it cannot label them all. Here
/// labels are optional, so such a folder becomes its images, in the command's order.
std::vector<fs::path> with_trees_listed(const std::vector<fs::path>& sources) {
  std::vector<fs::path> listed;
  for (const fs::path& source : sources) {
    std::error_code ignored;
    const Contents found = fs::is_directory(source, ignored) ? contents_of(source) : Contents{};
    if (found.has_folders && found.has_images && found.shards.empty()) {
      const detail::SampleIndex files(std::array{source.native()}, {.opens_shards = false});
      for (int64_t index = 0; index < files.size(); ++index) listed.emplace_back(files.key(index));
    } else {
      listed.push_back(source);
    }
  }
  return listed;
}

void make_data_set(DataSet* self, const nb::list& objects,
                   const std::optional<std::vector<int64_t>>& labels) {
  std::vector<fs::path> paths;
  for (const nb::handle object : objects) paths.push_back(to_path(object));
  without_gil([&] {
    new (self) DataSet(labels ? DataSet(paths, *labels) : DataSet(with_trees_listed(paths)));
  });
}

/// For each sample: its key, its label or None, and its shard, offset and length or None.
nb::list samples_of(const DataSet& data, int64_t first, int64_t end) {
  nb::list samples;
  for (int64_t index = std::max<int64_t>(first, 0); index < std::min(end, data.size()); ++index) {
    nb::object place = nb::none();
    if (const auto member = data.member(index)) {
      place = nb::make_tuple(to_bytes(member->shard), member->extent.offset, member->extent.bytes);
    }
    samples.append(
        nb::make_tuple(to_bytes(data.key(index)),
                       data.has_labels() ? std::optional(data.label(index)) : std::nullopt, place));
  }
  return samples;
}

struct Member {
  std::string name;
  std::optional<int64_t> label;
  detail::Extent extent;
};

/// Adds a shard's images. Returns the error that ended them early, if one did.
std::exception_ptr add_members(const fs::path& shard, detail::Labels labels,
                               std::vector<Member>& members) try {
  detail::read_shard(
      shard, labels,
      [&](std::string_view name, const detail::Label& label, const detail::Extent& extent) {
        const auto* number = std::get_if<int64_t>(&label);
        members.push_back(
            {std::string(name), number != nullptr ? std::optional(*number) : std::nullopt, extent});
      });
  return nullptr;
} catch (const Error&) {
  return std::current_exception();
}

/// What a sample's files have in common.
std::string_view stem_of(std::string_view name) {
  return name.substr(0, name.find('.', name.rfind('/') + 1));
}

using LabelsByStem = std::map<std::string, std::optional<int64_t>, std::less<>>;

/// The numbers in a shard's ".cls" files, up to any damage. A stem whose files disagree has none.
LabelsByStem readable_labels(const fs::path& shard) {
  constexpr int64_t kLongestLabel = 64;
  LabelsByStem labels;
  try {
    detail::ShardFile file(shard);
    const auto read = [&](const detail::Extent& extent) { return file.read(extent); };
    detail::walk_tar(file.size(), read, [&](std::string_view name, const detail::Extent& extent) {
      while (name.starts_with("./")) name.remove_prefix(2);
      const std::string stem(stem_of(name));
      if (detail::lower_case(name.substr(stem.size())) != ".cls") return;
      const auto number = detail::parse_whole_text<int64_t>(detail::trim(
          detail::as_text(read({extent.offset, std::min(extent.bytes, kLongestLabel)}))));
      std::optional<int64_t>& label = labels.try_emplace(stem, number).first->second;
      if (label != number) label.reset();
    });
  } catch (const Error&) {
    return labels;  // The damage is reported with the images.
  }
  return labels;
}

/// The images that the command finds in a shard, each with its name, its label or None, its offset
/// and its length; and the error that stands for the rest of a damaged shard, or None.
nb::tuple members_of(nb::handle shard) {
  const fs::path path = to_path(shard);
  std::vector<Member> found;
  std::exception_ptr fault;
  without_gil([&] {
    if (!add_members(path, detail::Labels::kRead, found)) return;
    // A loader would refuse it.
    found.clear();
    fault = add_members(path, detail::Labels::kIgnore, found);
    const LabelsByStem labels = readable_labels(path);
    for (Member& member : found) {
      const auto entry = labels.find(stem_of(member.name));
      if (entry != labels.end()) member.label = entry->second;
    }
  });
  nb::list members;
  for (const auto& [name, label, extent] : found) {
    members.append(nb::make_tuple(to_bytes(name), label, extent.offset, extent.bytes));
  }
  return nb::make_tuple(members, fault ? to_exception(fault) : nb::none());
}

/// Adds the shards that `DataSet` would read, without opening them. False if it would find more.
bool add_shards(const fs::path& source, std::vector<fs::path>& shards) {
  std::error_code ignored;
  const fs::file_status status = fs::status(source, ignored);
  if (fs::is_directory(status)) {
    const Contents found = contents_of(source);
    shards.insert(shards.end(), found.shards.begin(), found.shards.end());
    return !found.shards.empty() && !found.has_images && !found.has_folders;
  }
  if (!fs::exists(status)) {
    const std::vector<std::string> names = detail::expand_range(source.native());
    if (names.empty() && detail::is_shard(source.native())) {
      detail::fail_file(source, "open", ENOENT);
    }
    return !names.empty() && std::ranges::all_of(names, [&](const std::string& name) {
      return add_shards(name, shards);
    });
  }
  shards.push_back(source);
  return detail::is_shard(source.native());
}

/// The shards that the sources stand for; or none, if they stand for anything else as well.
nb::list shards_of(const nb::list& sources) {
  std::vector<fs::path> shards;
  for (const nb::handle source : sources) {
    const fs::path path = to_path(source);
    bool only_shards = false;
    without_gil([&] { only_shards = add_shards(path, shards); });
    if (!only_shards) return {};
  }
  nb::list names;
  for (const fs::path& shard : shards) names.append(to_bytes(shard.native()));
  return names;
}

}  // namespace

void bind_samples(nb::module_& module) {
  nb::class_<DataSet>(module, "DataSet")
      .def("__init__", make_data_set, "paths"_a, "labels"_a.none())
      .def("size", &DataSet::size)
      .def("samples", samples_of);
  module.def("shards_of", shards_of);
  module.def("members_of", members_of);
}

}  // namespace pixlane::python
