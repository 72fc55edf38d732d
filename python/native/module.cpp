// pixlane._core. It is private: the package wraps it with types, defaults and docstrings.
#include <nanobind/nanobind.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <map>

#include "arrays.h"
#include "batches.h"
#include "core/fail.h"
#include "core/threads.h"
#include "device/registry.h"
#include "device_array.h"
#include "files.h"
#include "interpreter.h"
#include "jobs.h"
#include "kernels.h"
#include "loader.h"
#include "ops/nesting.h"
#include "ops/registry.h"
#include "paths.h"
#include "pipeline/call.h"
#include "pipeline/masks.h"
#include "pipeline/program.h"
#include "pipeline/recipe.h"
#include "pixlane/pixlane.h"
#include "repeated_calls.h"
#include "samples.h"
#include "steps.h"
#include "targets.h"

namespace pixlane::python {
namespace {

using namespace nb::literals;

/// Returns `borrow(purpose)` for an image, or for a mask if the steps can take one.
template <class Borrow>
Borrowed borrow_for(std::span<const Step> steps, const Borrow& borrow) {
  Borrowed held = borrow(kImageOrMask);
  const auto* pixels = std::get_if<ImageView>(&held.get());
  // Asking the steps first would slow every small call.
  const bool is_mask = pixels != nullptr && detail::is_only_for_masks(pixels->shape.dtype);
  return !is_mask || detail::only_moves_pixels(steps) ? std::move(held) : borrow(kImage);
}

/// Returns `call()` as an array or, if `out` is given, returns that after `call(view of out)`.
template <class Call>
nb::object produce(nb::handle out, std::span<const Step> steps, const Call& call) {
  if (out.is_none()) {
    Image result;
    without_gil([&] { result = call(); });
    return to_array(result);
  }
  const Borrowed target = Borrowed::out_of(out, steps);
  without_gil([&] { call(target.mutable_view()); });
  return nb::borrow(out);
}

std::string device_name(nb::handle device) {
  std::string name = device.is_none() ? "" : nb::str(device).c_str();
  // Below, "" means the default. From the user it is a bad name, which this refuses.
  if (name.empty() && !device.is_none()) detail::find_device(name);
  return name;
}

nb::object run_step(const Step& step, const Borrowed& input, nb::handle out, nb::handle device) {
  const std::string name = device_name(device);
  return produce(out, {&step, 1}, [&](const auto&... target) {
    return detail::run_step(step, input.get(), name, target...);
  });
}

nb::object apply(nb::handle name, const nb::tuple& values, nb::handle image, nb::handle out,
                 nb::handle device) {
  const std::optional<ImageView> plain = device.is_none() ? plain_view_of(image) : std::nullopt;
  if (plain) {
    if (nb::object result = repeat_call(name, values, *plain, out); result.is_valid()) {
      return result;
    }
  }
  const Step step = to_step(nb::cast<std::string_view>(name), values);
  const Borrowed input =
      borrow_for({&step, 1}, [&](const Purpose& as) { return Borrowed::image(image, as); });
  nb::object result = run_step(step, input, out, device);
  if (plain) note_call(name, values, *plain);
  const bool is_number = out.is_none() && detail::ends_in_measure({&step, 1}) &&
                         nb::cast<int>(result.attr("ndim")) == 0;
  if (is_number) result = nb::float_(result);
  return result;
}

nb::object scan_values(const nb::tuple& parameters, nb::handle values, nb::handle heads,
                       nb::handle out, nb::handle device) {
  const Step step = to_step("scan", parameters);
  const std::string name = device_name(device);
  const Borrowed input = Borrowed::operand(values, kValues);
  if (input.axes().is_bool) fail_for_dtype(values, kValues);
  const Borrowed flags = heads.is_none() ? Borrowed() : Borrowed::operand(heads, kHeads);
  const Scan& op = (*step.get_if<Scan>());
  const bool is_segmented = !heads.is_none();
  return produce(out, {&step, 1}, [&](const auto&... target) {
    return is_segmented ? scan(input.view(), flags.view(), op, target..., name)
                        : scan(input.view(), op, target..., name);
  });
}

nb::object read_image(std::string_view name, const nb::tuple& values, nb::handle source,
                      nb::handle out, nb::handle device) {
  const Step step = to_step(name, values);
  return run_step(step, Borrowed::source(source), out, device);
}

std::pair<double, double> quality_of(nb::handle image, nb::handle halftone, nb::handle device) {
  const std::string name = device_name(device);
  const Borrowed first = Borrowed::image(image);
  const Borrowed second = Borrowed::image(halftone);
  HalftoneQuality found;
  without_gil([&] { found = halftone_quality(first.view(), second.view(), name); });
  return {found.mssim, found.tone_psnr};
}

using NamedSteps = std::vector<std::pair<std::string_view, nb::tuple>>;

Pipeline make_pipeline(const NamedSteps& named, const PipelineOptions& options) {
  std::vector<Step> steps;
  for (const auto& [name, values] : named) steps.push_back(to_step(name, values));
  return Pipeline(std::move(steps), options);
}

NamedSteps steps_of(const Pipeline& pipeline) {
  NamedSteps named;
  for (const Step& step : pipeline.steps()) {
    named.emplace_back(detail::operator_of(step).name, values_of(step));
  }
  return named;
}

nb::object call(const Pipeline& pipeline, nb::handle source, std::optional<uint64_t> index,
                uint64_t epoch, nb::handle out) {
  const Borrowed input =
      borrow_for(pipeline.steps(), [&](const Purpose& as) { return Borrowed::source(source, as); });
  if (detail::Program::of(pipeline).has_outputs()) {
    if (!out.is_none()) detail::fail("the pipeline makes named outputs, which one out cannot hold");
    const uint64_t number = index.value_or(0);
    Batch made;
    without_gil([&] {
      made = pipeline.batch({&input.get(), 1},
                            {.indices = {&number, index ? 1U : 0U}, .epoch = epoch});
    });
    return to_dict(made.outputs);
  }
  if (detail::Program::of(pipeline).views() > 0) {
    if (!out.is_none()) detail::fail("the pipeline makes views, which one out cannot hold");
    std::vector<Image> views;
    without_gil([&] { views = pipeline.views(input.get(), {index, epoch}); });
    nb::list arrays;
    for (const Image& view : views) arrays.append(to_array(view));
    return arrays;
  }
  return produce(out, pipeline.steps(), [&](const auto&... target) {
    return pipeline(input.get(), {index, epoch}, target...);
  });
}

nb::tuple batch(const Pipeline& pipeline, const nb::list& objects, int on_error,
                const std::vector<uint64_t>& indices, uint64_t epoch, nb::handle out,
                const std::vector<int64_t>& labels, const nb::list& given_targets,
                const std::vector<size_t>& groups) {
  std::vector<Borrowed> inputs;
  std::vector<Source> sources;
  inputs.reserve(objects.size());
  sources.reserve(objects.size());
  std::map<size_t, nb::object> unreadable;
  const nb::set ordered;
  for (const nb::handle object : objects) {
    try {
      sources.push_back(inputs
                            .emplace_back(borrow_for(pipeline.steps(),
                                                     [&](const Purpose& as) {
                                                       return Borrowed::source(object, as, ordered);
                                                     }))
                            .get());
    } catch (const Error&) {
      detail::rethrow_from(fmt::format("source {}", sources.size()));
    } catch (const nb::python_error& error) {
      // A PIL image or an open file is read here, and may fail. Empty bytes then fail in its place.
      if (static_cast<OnError>(on_error) == OnError::kRaise || !error.matches(PyExc_OSError)) throw;
      unreadable[sources.size()] = nb::borrow(error.value());
      sources.emplace_back(std::span<const std::byte>());
    }
  }
  const BorrowedTargets targets(given_targets);
  BatchOptions options{
      static_cast<OnError>(on_error), indices, epoch, {}, targets.get(), labels, groups};
  std::optional<Borrowed> target;
  if (!out.is_none()) {
    target = Borrowed::out_of(out, pipeline.steps(), true);
    options.out = {target->mutable_view(), static_cast<size_t>(target->axes().lengths[0])};
  }
  Batch result;
  without_gil([&] { result = pipeline.batch(sources, options); });
  return to_tuple(result, pipeline, target.has_value(), unreadable);
}

nb::dict output_shapes(const Pipeline& pipeline, const nb::list& objects,
                       const std::vector<size_t>& groups) {
  std::vector<Borrowed> inputs;
  std::vector<Source> sources;
  for (const nb::handle object : objects) {
    sources.push_back(inputs.emplace_back(Borrowed::source(object)).get());
  }
  std::vector<Tensor> tensors;
  without_gil([&] { tensors = pipeline.output_shapes(sources, groups); });
  nb::dict shapes;
  for (const Tensor& tensor : tensors) {
    shapes[to_str(tensor.name)] = nb::tuple(nb::cast(tensor.shape));
  }
  return shapes;
}

/// Returns each result's type and axes. An axis whose length is not known has the length -1.
nb::list result_shapes(const Pipeline& pipeline, std::optional<std::pair<int64_t, int64_t>> size) {
  const auto [height, width] = size.value_or(std::pair(detail::kUnknownSide, detail::kUnknownSide));
  // This refuses the steps on a batch.
  detail::infer_shape(detail::Program::of(pipeline).batch_steps(),
                      {detail::kUnknownSide, detail::kUnknownSide});
  nb::list results;
  for (const Shape& shape : detail::Program::of(pipeline).result_shapes(height, width)) {
    results.append(nb::make_tuple(detail::word(shape.dtype), detail::axes_of(shape)));
  }
  return results;
}

void bind_pipeline(const nb::module_& module) {
  nb::class_<PipelineOptions>(module, "Options")
      .def(nb::init<std::string, int, std::optional<uint64_t>>());
  nb::class_<Pipeline>(module, "Pipeline")
      .def_static("of", make_pipeline)
      .def_static("preset", Pipeline::preset)
      // For pickles, which may be larger than a recipe's file.
      .def_static("from_json",
                  [](const std::string& recipe, const PipelineOptions& options) {
                    return Pipeline(detail::parse_recipe(recipe), options);
                  })
      .def_static(
          "load",
          [](nb::handle path, const PipelineOptions& options) {
            return Pipeline::load(to_path(path), options);
          },
          "path"_a.none(), "options"_a)
      .def(
          "save", [](const Pipeline& self, nb::handle path) { self.save(to_path(path)); },
          "path"_a.none())
      .def("to_json", &Pipeline::to_json)
      .def("steps", steps_of)
      .def("options",
           [](const Pipeline& self) {
             return nb::make_tuple(self.options().device, self.options().threads,
                                   self.options().seed);
           })
      .def("seed", &Pipeline::seed)
      .def("set_drawn_seed", [](const Pipeline& self,
                                uint64_t seed) { detail::Program::of(self).set_drawn_seed(seed); })
      .def("calls_back",
           [](const Pipeline& self) {
             return (detail::traits_of(self.steps()) & detail::kCallsBack) != 0;
           })
      .def("is_random", [](const Pipeline& self) { return detail::has_random_step(self.steps()); })
      .def("works_on_batches",
           [](const Pipeline& self) { return !detail::Program::of(self).batch_steps().empty(); })
      .def("result_shapes", result_shapes, "size"_a.none())
      .def("output_shapes", output_shapes)
      .def("restart",
           [](const Pipeline& self, uint64_t stream) { detail::Program::of(self).restart(stream); })
      .def("call", call, "source"_a.none(), "index"_a.none(), "epoch"_a, "out"_a.none())
      .def("batch", batch, "sources"_a, "on_error"_a, "indices"_a, "epoch"_a, "out"_a.none(),
           "labels"_a, "targets"_a, "groups"_a = std::vector<size_t>());
}

void bind(nb::module_& module) {
  import_numpy();
  nb::set_leak_warnings(false);  // Daemon threads and module globals rightly outlive the module.
  nb::register_exception_translator([](const std::exception_ptr& error, void* /*payload*/) {
    const nb::object exception = to_exception(error);
    PyErr_SetObject(exception.type().ptr(), exception.ptr());
  });

  module.def("apply", apply, "name"_a, "values"_a, "image"_a.none(), "out"_a.none(),
             "device"_a.none());
  module.def("read", read_image, "name"_a, "values"_a, "source"_a.none(), "out"_a.none(),
             "device"_a.none());
  module.def("scan", scan_values, "parameters"_a, "values"_a.none(), "heads"_a.none(),
             "out"_a.none(), "device"_a.none());
  module.def("halftone_quality", quality_of, "image"_a.none(), "halftone"_a.none(),
             "device"_a.none());
  module.def("checked", [](std::string_view name, const nb::tuple& values) {
    const Step step = to_step(name, values);
    detail::check(step);
    return values_of(step);
  });
  module.def("operators", describe_operators);
  module.def("arrow_bytes", arrow_bytes);
  module.def("bfloat16_tensor", bfloat16_tensor);
  module.attr("MAX_THREADS") = detail::kMaxThreads;
  module.def("set_threads", set_threads);
  module.def("get_threads", get_threads);
  module.def("instruction_set", instruction_set);
  module.def("version", version);
  bind_files(module);
  bind_pipeline(module);
  bind_loader(module);
  bind_samples(module);
  bind_jobs(module);
  bind_devices(module);
  bind_kernels(module);
  bind_paths(module);
}

}  // namespace
}  // namespace pixlane::python

NB_MODULE(_core, module) { pixlane::python::bind(module); }
