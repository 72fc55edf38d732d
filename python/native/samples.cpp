#include "samples.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "arrays.h"
#include "codecs/codec.h"
#include "core/cells.h"
#include "core/fail.h"
#include "core/json.h"
#include "datasets/classes.h"
#include "datasets/coco.h"
#include "datasets/headed_list.h"
#include "datasets/mask_folder.h"
#include "datasets/sample_index.h"
#include "datasets/table.h"
#include "interpreter.h"
#include "pipeline/loader/indexed_files.h"
#include "pixlane/error.h"
#include "targets.h"

namespace pixlane::python {
namespace {

using namespace nb::literals;
using detail::Labels;
using detail::SampleIndex;

nb::bytes to_bytes(std::string_view text) { return nb::bytes(text.begin(), text.size()); }

struct BoundIndex {
  SampleIndex samples;
  detail::Classes classes;
};

void make_index(BoundIndex* self, const nb::list& paths, const std::optional<nb::list>& labels,
                const nb::list& classes, bool requires_labels, bool opens_shards,
                const std::string& image, const std::optional<std::string>& label,
                const nb::list& fields) {
  const detail::ShardFields wanted{image, label, to_names(fields)};
  const std::vector<std::string> sources = to_names(paths);
  const std::vector<std::string> texts = to_names(labels.value_or(nb::list()));
  const std::vector<std::string> given = to_names(classes);
  without_gil([&] {
    const Labels rule = requires_labels ? Labels::kRequired : Labels::kOptional;
    SampleIndex samples = labels ? SampleIndex(sources, texts)
                                 : SampleIndex(sources, {rule, opens_shards, {}, wanted});
    samples.check_fields(wanted);
    detail::Classes numbers(samples.class_names(), given);
    new (self) BoundIndex{std::move(samples), std::move(numbers)};
  });
}

/// Returns each sample's key, its label, the file that holds it, its offset, length and stamp in
/// that file if it is a shard, and why it cannot be read. Unopened shards are left out.
nb::list places_of(const BoundIndex& self, int64_t first, int64_t end) {
  const SampleIndex& samples = self.samples;
  nb::list places;
  for (int64_t index = std::max<int64_t>(first, 0); index < std::min(end, samples.size());
       ++index) {
    if (samples.is_unopened_shard(index)) continue;
    nb::object member = nb::none();
    nb::object reason = nb::none();
    try {
      if (const detail::StoredFile file = samples.file(index); file.is_member()) {
        member = nb::make_tuple(file.extent.offset, file.extent.bytes, file.stamp);
      }
    } catch (const Error& error) {
      reason = to_bytes(error.reason());
    }
    places.append(nb::make_tuple(to_bytes(samples.key(index)),
                                 self.classes.number(samples.label(index)),
                                 to_bytes(samples.holder(index)), member, reason));
  }
  return places;
}

/// For each position, returns the sample's key, its class, its image or else why it cannot be read,
/// and the bytes of its first `fields` fields.
nb::list take(const BoundIndex& self, const std::vector<int64_t>& positions, size_t fields) {
  struct Taken {
    detail::StoredFile image;
    std::vector<std::string> fields;
    std::exception_ptr error;
  };
  std::vector<Taken> taken(positions.size());
  without_gil([&] {
    for (size_t i = 0; i < positions.size(); ++i) {
      try {
        taken[i].image = self.samples.file(positions[i]);
        for (size_t which = 0; which < fields; ++which) {
          taken[i].fields.push_back(self.samples.field(positions[i], which));
        }
      } catch (const Error&) {
        taken[i].error = std::current_exception();
      }
    }
  });
  nb::list rows;
  for (size_t i = 0; i < positions.size(); ++i) {
    nb::list values;
    for (const std::string& value : taken[i].fields) values.append(to_bytes(value));
    rows.append(nb::make_tuple(
        to_str(self.samples.key(positions[i])),
        self.classes.number(self.samples.label(positions[i])),
        taken[i].error ? to_exception(taken[i].error) : nb::cast(std::move(taken[i].image)),
        values));
  }
  return rows;
}

nb::list unopened_shards(const BoundIndex& self) {
  nb::list shards;
  for (int64_t index = 0; index < self.samples.size(); ++index) {
    if (self.samples.is_unopened_shard(index)) shards.append(to_bytes(self.samples.key(index)));
  }
  return shards;
}

nb::bytes read_member(nb::handle shard, int64_t offset, int64_t length, uint32_t stamp) {
  const std::filesystem::path path = to_path(shard);
  std::optional<detail::InputFile> file;
  detail::ByteSpan bytes;
  without_gil(
      [&] { bytes = file.emplace(detail::StoredFile{path, path, {offset, length}, stamp}).all(); });
  return to_bytes(detail::as_text(bytes));
}

/// For each sample of a shard in memory, returns its name, its class or None, and the offset and
/// length of its image and of each field. The offset is 0 for a file that is not there.
nb::list index_shard(const nb::ndarray<const uint8_t, nb::ndim<1>, nb::c_contig>& shard,
                     const std::string& image, const std::optional<std::string>& label,
                     const nb::list& fields) {
  const detail::ShardFields wanted{image, label, to_names(fields)};
  const auto bytes = std::as_bytes(std::span(shard.data(), shard.size()));
  std::vector<detail::ShardReader::Image> images;
  std::vector<std::vector<int64_t>> extents;
  const auto visit = [&](const detail::ShardReader::Image& found) {
    images.push_back(found);
    auto& own = extents.emplace_back(std::vector{found.extent.offset, found.extent.bytes});
    for (const auto& field : found.fields) {
      own.insert(own.end(), {field.extent.offset, field.extent.bytes});
    }
  };
  without_gil([&] {
    detail::ShardReader(Labels::kRequired, visit, wanted)
        .read({.identity = {}, .bytes = std::ssize(bytes)},
              [&](const detail::Extent& part) { return bytes.subspan(part.offset, part.bytes); });
  });
  nb::list samples;
  for (size_t i = 0; i < images.size(); ++i) {
    const auto* number = std::get_if<int64_t>(&images[i].label);
    samples.append(nb::make_tuple(to_str(images[i].name),
                                  number != nullptr ? nb::cast(*number) : nb::none(), extents[i]));
  }
  return samples;
}

/// Reads labels as those of a list are. Returns the classes' names, and each label's number.
nb::tuple number_labels(const nb::list& labels, const nb::list& classes) {
  const std::vector<std::string> texts = to_names(labels);
  const SampleIndex samples(std::vector<std::string>(texts.size()), texts);
  const detail::Classes numbering(samples.class_names(), to_names(classes));
  nb::list numbers;
  for (int64_t i = 0; i < samples.size(); ++i) numbers.append(numbering.number(samples.label(i)));
  return nb::make_tuple(to_strs(numbering.names()), numbers);
}

void bind_headed_list(const nb::module_& module) {
  using detail::HeadedList;
  const auto name = [](nb::handle heading) { return to_path(heading).native(); };
  nb::class_<HeadedList>(module, "HeadedList")
      .def("__init__",
           [](HeadedList* self, nb::handle path, const nb::list& likely) {
             new (self) HeadedList(to_path(path), to_names(likely));
           })
      .def("headings", [](const HeadedList& self) { return to_strs(self.headings()); })
      .def("texts",
           [=](const HeadedList& self, nb::handle of) { return to_strs(self.texts(name(of))); })
      .def("base_of", [=](const HeadedList& self,
                          nb::handle of) { return to_str(self.base_of(name(of)).native()); })
      .def("files", [=](const HeadedList& self, nb::handle of, nb::handle base) {
        return to_strs(self.files(name(of), to_path(base)));
      });
}

/// Returns the classes; each image's file, size, boxes and labels; and each field's column as JSON.
nb::tuple read_coco(nb::handle file, nb::handle folder, const nb::list& fields) {
  const std::filesystem::path path = to_path(file);
  const std::vector<std::string> names = to_names(fields);
  detail::Coco coco;
  without_gil([&] { coco = detail::read_coco(path, names); });
  if (!folder.is_none()) detail::check_images_exist(coco, path, to_path(folder));
  nb::list files;
  nb::list sizes;
  nb::list boxes;
  nb::list labels;
  for (const detail::Coco::Image& image : coco.images) {
    files.append(to_str(image.file));
    sizes.append(image.size ? nb::make_tuple(image.size->height, image.size->width)
                            : nb::object(nb::none()));
    boxes.append(to_bytearray(image.boxes));
    labels.append(image.labels);
  }
  nb::list columns;
  for (size_t field = 0; field < names.size(); ++field) {
    detail::Value::List column;
    for (detail::Coco::Image& image : coco.images) column.push_back(std::move(image.fields[field]));
    columns.append(detail::to_json(std::move(column)));
  }
  return nb::make_tuple(to_strs(coco.classes), files, sizes, boxes, labels, columns);
}

nb::list find_masks(nb::handle folder, const nb::list& images) {
  const std::filesystem::path path = to_path(folder);
  const std::vector<std::string> names = to_names(images);
  std::vector<std::string> masks;
  without_gil([&] {
    masks = detail::find_masks(path, std::ssize(names), [&](int64_t i) { return names[i]; });
  });
  return to_strs(masks);
}

/// Says what the name of a file stands for.
std::string_view kind_of_name(nb::handle file) {
  const std::filesystem::path path = to_path(file);
  if (detail::is_shard(path.native())) return "shard";
  if (detail::is_packed_archive(path.native())) return "packed";
  if (detail::is_table(path.native())) return "list";
  return detail::has_image_extension(path) ? "image" : "";
}

}  // namespace

nb::list to_strs(const std::vector<std::string>& names) {
  nb::list strings;
  for (const std::string& name : names) strings.append(to_str(name));
  return strings;
}

std::vector<std::string> to_names(const nb::list& objects) {
  std::vector<std::string> names;
  names.reserve(objects.size());
  for (const nb::handle object : objects) names.push_back(to_path(object).native());
  return names;
}

void bind_samples(nb::module_& module) {
  const nb::class_<detail::StoredFile> stored_file(module, "StoredFile");
  nb::class_<BoundIndex>(module, "SampleIndex")
      .def("__init__", make_index, "paths"_a, "labels"_a.none(), "classes"_a, "requires_labels"_a,
           "opens_shards"_a, "image"_a = "", "label"_a.none() = nb::none(), "fields"_a = nb::list())
      .def("size", [](const BoundIndex& self) { return self.samples.size(); })
      .def("classes", [](const BoundIndex& self) { return to_strs(self.classes.names()); })
      .def("fingerprint",
           [](const BoundIndex& self) { return fingerprint(self.samples, self.classes); })
      .def("take", take)
      .def("places", places_of)
      .def("unopened_shards", unopened_shards);
  module.def("read_member", read_member);
  module.def("index_shard", index_shard, "shard"_a, "image"_a, "label"_a.none(), "fields"_a);
  module.def("number_labels", number_labels);
  bind_headed_list(module);
  module.def("read_coco", read_coco, "path"_a, "folder"_a.none(), "fields"_a);
  module.def("find_masks", find_masks);
  module.def("kind_of_name", kind_of_name);
  module.def("parse_decimal", detail::parse_decimal);
  module.def("expand_braces", [](nb::handle pattern) {
    return to_strs(detail::expand_range(to_path(pattern).native()));
  });
}

}  // namespace pixlane::python
