// The package has checked the options' types, and passes them by name in a dict.
#include "jobs.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "core/budget.h"
#include "core/views.h"
#include "interpreter.h"
#include "pixlane/jobs.h"
#include "steps.h"

namespace pixlane::python {
namespace {

namespace fs = std::filesystem;

std::vector<fs::path> to_paths(const nb::list& objects) {
  std::vector<fs::path> paths;
  for (const nb::handle object : objects) paths.push_back(to_path(object));
  return paths;
}

fs::path path_or_empty(nb::handle object) {
  return object.is_none() ? fs::path() : to_path(object);
}

/// The job makes these calls on the calling thread, which has let go of the GIL.
JobOptions job_options(const nb::dict& given) {
  JobOptions options;
  if (const auto shard = nb::cast<std::optional<std::pair<int64_t, int64_t>>>(given["shard"])) {
    options.shard = {shard->first, shard->second};
  }
  options.on_warning = [warn = nb::handle(given["warn"])](const std::string& message) {
    const nb::gil_scoped_acquire gil;
    warn(to_str(message));
  };
  if (given["show"].is_none()) return options;
  options.on_progress = [show = nb::handle(given["show"]),
                         columns = nb::cast<int>(given["columns"])](const Progress& progress) {
    const nb::gil_scoped_acquire gil;
    show(progress.taken, progress.total, progress.bar(columns));
  };
  return options;
}

nb::dict run_job(const Pipeline& pipeline, const nb::list& inputs, nb::handle output,
                 const nb::dict& given) {
  RunOptions options{.on_error = static_cast<OnError>(nb::cast<int>(given["on_error"])),
                     .resume = nb::cast<bool>(given["resume"]),
                     .overwrite = nb::cast<bool>(given["overwrite"]),
                     .format = nb::cast<std::string>(given["format"]),
                     .memory = nb::cast<int64_t>(given["memory"]),
                     .epoch = nb::cast<uint64_t>(given["epoch"]),
                     .write = to_write_options(given),
                     .trace = path_or_empty(given["trace"]),
                     .job = job_options(given),
                     .metadata = to_kept_metadata(given["metadata"]),
                     .skip_existing = nb::cast<bool>(given["skip_existing"])};
  const std::vector<fs::path> paths = to_paths(inputs);
  const fs::path destination = path_or_empty(output);
  RunReport report;
  without_gil([&] { report = run(pipeline, paths, destination, options); });

  nb::list errors;
  for (const RunFailure& failure : report.errors) {
    errors.append(
        nb::make_tuple(failure.position, to_str(failure.key), to_exception(failure.error)));
  }
  nb::list ranking;
  for (const auto& [key, score] : report.ranking) {
    ranking.append(nb::make_tuple(to_str(key), score));
  }
  nb::dict fields;
  fields["done"] = report.done;
  fields["failed"] = report.failed;
  fields["errors"] = errors;
  fields["existing"] = report.existing;
  fields["decoded_on_device"] = report.decoded_on_device;
  fields["decoded_on_cpu"] = report.decoded_on_cpu;
  fields["resumed"] = report.resumed;
  fields["seconds"] = report.seconds;
  fields["ranking"] = ranking;
  if (report.row_shape) {
    fields["shape"] = nb::tuple(nb::cast(detail::axes_of(*report.row_shape, report.rows)));
  }
  return fields;
}

nb::list check_files(const nb::list& inputs, const nb::dict& given) {
  const CheckOptions options{.threads = nb::cast<int>(given["threads"]),
                             .max_pixels = nb::cast<int64_t>(given["max_pixels"]),
                             .job = job_options(given)};
  const std::vector<fs::path> paths = to_paths(inputs);
  CheckReport report;
  without_gil([&] { report = check(paths, options); });
  nb::list findings;
  for (const auto& [key, kind, text] : report.findings) {
    findings.append(nb::make_tuple(to_str(key), detail::word(kind), to_str(text)));
  }
  return findings;
}

}  // namespace

void bind_jobs(nb::module_& module) {
  using namespace nb::literals;
  module.def("run", run_job, "pipeline"_a, "inputs"_a, "output"_a.none(), "options"_a);
  module.def("check", check_files);
  module.def("parse_size", detail::parse_size);
}

}  // namespace pixlane::python
