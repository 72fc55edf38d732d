#include "batches.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "arrays.h"
#include "interpreter.h"
#include "pipeline/program.h"
#include "pixlane/loader.h"
#include "samples.h"

namespace pixlane::python {
namespace {

using namespace nb::literals;

/// The stack, a list, or None if the results are in `out`.
nb::object images_of(const Batch& batch, detail::Device* device, bool in_out) {
  if (in_out) return nb::none();
  // An array with no values has no image, but must still be on the device.
  const auto array_of = [&](const Image& image, const Axes& axes) {
    const Image storage = image.empty() ? detail::new_image({1, 1}, device) : image;
    return to_array(storage, axes.stored_in(storage));
  };
  if (batch.stacked) {
    return array_of(batch.images.empty() ? Image() : batch.images.front(),
                    Axes::of(Image(nullptr, *batch.stacked), std::ssize(batch.images)));
  }
  nb::list images;
  for (const Image& image : batch.images) images.append(array_of(image, Axes::of(image)));
  return images;
}

struct BoundLoader {
  Loader loader;
  Pipeline pipeline;
};

void make_loader(BoundLoader* self, const nb::list& objects, const std::optional<nb::list>& labels,
                 const Pipeline& pipeline, const LoaderOptions& options) {
  std::vector<std::filesystem::path> paths;
  for (const nb::handle object : objects) paths.push_back(to_path(object));
  const std::vector<std::string> texts = to_names(labels.value_or(nb::list()));
  without_gil([&] {
    new (self) BoundLoader{
        labels ? Loader(paths, texts, pipeline, options) : Loader(paths, pipeline, options),
        pipeline};
  });
}

nb::object next_batch(BoundLoader& self) {
  std::optional<Batch> batch;
  without_gil([&] { batch = self.loader.next(); });
  if (!batch) return nb::none();
  return nb::make_tuple(to_tuple(*batch, self.pipeline), batch->labels);
}

}  // namespace

nb::tuple to_tuple(const Batch& batch, const Pipeline& pipeline, bool in_out,
                   const std::map<size_t, nb::object>& own_errors) {
  nb::list errors;
  for (const auto& [position, error] : batch.errors) {
    errors.append(nb::make_tuple(
        position, own_errors.contains(position) ? own_errors.at(position) : to_exception(error)));
  }
  const auto transforms = std::as_bytes(std::span(batch.transforms));
  return nb::make_tuple(
      images_of(batch, detail::Program::of(pipeline).device(), in_out), batch.positions, batch.ok,
      errors, nb::bytearray(static_cast<const void*>(transforms.data()), transforms.size()));
}

void bind_loader(const nb::module_& module) {
  nb::class_<LoaderOptions>(module, "LoaderOptions")
      .def("__init__", [](LoaderOptions* self, int64_t batch_size, bool shuffle, bool drop_last,
                          int64_t rank, int64_t world_size, bool pad_shards, int on_error,
                          int64_t cache_bytes, int64_t prefetch, const nb::list& classes,
                          std::optional<uint64_t> seed, int64_t device_cache_bytes) {
        new (self) LoaderOptions{batch_size,
                                 shuffle,
                                 drop_last,
                                 rank,
                                 world_size,
                                 pad_shards,
                                 static_cast<OnError>(on_error),
                                 cache_bytes,
                                 prefetch,
                                 to_names(classes),
                                 seed,
                                 device_cache_bytes};
      });
  nb::class_<BoundLoader>(module, "Loader")
      .def("__init__", make_loader, "paths"_a, "labels"_a.none(), "pipeline"_a, "options"_a)
      .def("size", [](const BoundLoader& self) { return self.loader.size(); })
      .def("classes",
           [](const BoundLoader& self) {
             nb::list names;
             for (const std::string& name : self.loader.classes()) names.append(to_str(name));
             return names;
           })
      .def("key", [](const BoundLoader& self,
                     size_t position) { return to_str(self.loader.key(position)); })
      .def("next", next_batch)
      .def("epoch", [](const BoundLoader& self) { return self.loader.epoch(); })
      .def("set_epoch", [](BoundLoader& self,
                           uint64_t epoch) { without_gil([&] { self.loader.set_epoch(epoch); }); })
      .def("state", [](const BoundLoader& self) { return self.loader.state(); })
      .def("load_state", [](BoundLoader& self, std::string_view state) {
        without_gil([&] { self.loader.load_state(state); });
      });
}

}  // namespace pixlane::python
