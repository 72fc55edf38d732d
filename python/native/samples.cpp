#include "samples.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>

#include "datasets/classes.h"
#include "datasets/sample_index.h"
#include "interpreter.h"
#include "pixlane/error.h"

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
                const nb::list& classes, bool requires_labels, bool opens_shards) {
  const std::vector<std::string> sources = to_names(paths);
  const std::vector<std::string> texts = to_names(labels.value_or(nb::list()));
  const std::vector<std::string> given = to_names(classes);
  without_gil([&] {
    const Labels rule = requires_labels ? Labels::kRequired : Labels::kOptional;
    SampleIndex samples =
        labels ? SampleIndex(sources, texts) : SampleIndex(sources, {rule, opens_shards});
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

}  // namespace

std::vector<std::string> to_names(const nb::list& objects) {
  std::vector<std::string> names;
  names.reserve(objects.size());
  for (const nb::handle object : objects) names.push_back(to_path(object).native());
  return names;
}

void bind_samples(nb::module_& module) {
  nb::class_<BoundIndex>(module, "SampleIndex")
      .def("__init__", make_index, "paths"_a, "labels"_a.none(), "classes"_a, "requires_labels"_a,
           "opens_shards"_a)
      .def("size", [](const BoundIndex& self) { return self.samples.size(); })
      .def("places", places_of)
      .def("unopened_shards", unopened_shards);
  module.def("read_member", read_member);
}

}  // namespace pixlane::python
