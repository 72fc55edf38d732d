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
#include "targets.h"

namespace pixlane::python {
namespace {

using namespace nb::literals;

/// Returns the stack, or a list if there is no common shape.
nb::object arrays_of(std::span<const Image> images, const std::optional<Shape>& stacked,
                     detail::Device* device) {
  // An array with no values has no image, but must still be on the device.
  const auto array_of = [&](const Image& image, const Axes& axes) {
    const Image storage = image.empty() ? detail::new_image({1, 1}, device) : image;
    return to_array(storage, axes.stored_in(storage));
  };
  if (stacked) {
    return array_of(images.empty() ? Image() : images.front(),
                    Axes::of(Image(nullptr, *stacked), std::ssize(images)));
  }
  nb::list arrays;
  for (const Image& image : images) arrays.append(array_of(image, Axes::of(image)));
  return arrays;
}

/// Returns one view's images, or None if they are in `out`; its transforms; its masks; and the rest
/// of its targets.
nb::tuple view_of(const Batch& batch, detail::Device* device, bool in_out) {
  std::vector<Image> masks;
  nb::list targets;
  for (const MovedTargets& moved : batch.targets) {
    masks.push_back(moved.masks);
    targets.append(to_tuple(moved));
  }
  return nb::make_tuple(in_out ? nb::none() : arrays_of(batch.images, batch.stacked, device),
                        to_bytearray(batch.transforms),
                        arrays_of(masks, batch.stacked_masks, device), targets);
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
  return to_tuple(*batch, self.pipeline);
}

}  // namespace

nb::tuple to_tuple(const Batch& batch, const Pipeline& pipeline, bool in_out,
                   const std::map<size_t, nb::object>& own_errors) {
  nb::list errors;
  for (const auto& [position, error] : batch.errors) {
    errors.append(nb::make_tuple(
        position, own_errors.contains(position) ? own_errors.at(position) : to_exception(error)));
  }
  detail::Device* const device = detail::Program::of(pipeline).device();
  nb::list views;
  for (const Batch& view : batch.views) views.append(view_of(view, device, false));
  nb::object labels = nb::cast(batch.labels);
  if (batch.soft_labels.shape().width > 0) labels = to_array(batch.soft_labels);
  nb::list sizes;
  for (const Size& size : batch.sizes) sizes.append(nb::make_tuple(size.height, size.width));
  return nb::make_tuple(batch.views.empty() ? nb::object(view_of(batch, device, in_out)) : views,
                        batch.positions, batch.ok, errors, labels, sizes);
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
