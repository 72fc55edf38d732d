#include "cli/run.h"

#include "cli/console.h"
#include "cli/output.h"
#include "cli/ranking.h"
#include "cli/results.h"
#include "cli/scan.h"
#include "cli/trace_file.h"
#include "core/budget.h"
#include "core/fail.h"
#include "core/ordered.h"
#include "core/views.h"

namespace pixlane::cli {

using namespace detail;

namespace {

struct Tally {
  int64_t done = 0;
  int64_t failed = 0;
  std::string json_errors;
};

Outcome process(Results& results, int64_t index, const Listed& input, Output& output,
                Trace* trace) {
  Outcome outcome;
  outcome.index = index;
  try {
    outcome.image = results.take(index);
  } catch (const Error& error) {
    const auto* of_file = dynamic_cast<const FileError*>(&error);
    if (!is_of_one_sample(error) || (of_file != nullptr && of_file->path() != input.path)) throw;
    outcome.error = error.what();
    return outcome;
  }
  try {
    traced(trace, "write", input.path, [&] { output.prepare(outcome); });
  } catch (const FileError&) {
    throw;  // A full disk is no fault of this input.
  } catch (const Error& error) {
    outcome.error = fmt::format("{} -> {} (see --mode and --format)", input.path, error.what());
  }
  return outcome;
}

/// What to try next, when the input `failed` has ended a run of `count`.
std::string advice(const Request& request, const Listed& failed, std::string_view error,
                   size_t count) {
  if (request.memory == 0 && error.find("more than max_pixels") != std::string_view::npos) {
    return " (raise --max-pixels, or stream it with --memory 1G)";
  }
  if (failed.path.ends_with(".txt")) {
    return fmt::format(" (for a list of images, write @{})", failed.path);
  }
  if (count == 1) return "";
  const bool leaves_files = request.kind == OutputKind::kFolder && !request.overwrite;
  return fmt::format(" (--on-error skip{} would go on)", leaves_files ? " --overwrite" : "");
}

std::string summary(const Request& request, const Tally& tally, const Output& output,
                    double seconds) {
  if (const auto* ranking = dynamic_cast<const Ranking*>(&output)) {
    if (!request.json) return ranking->text();
    return fmt::format(
               R"({{"ranking": {}, "done": {}, "failed": {}, "seconds": {:.3f}, "errors": [{}]}})",
               ranking->json(), tally.done, tally.failed, seconds, tally.json_errors) +
           '\n';
  }
  const auto array = output.array();
  const std::string_view dtype = array ? word(array->row_shape.dtype) : "";
  if (request.json) {
    return fmt::format(
               R"({{"output": {}, "done": {}, "failed": {}, "seconds": {:.3f}{}, "errors": [{}]}})",
               json_string(request.output), tally.done, tally.failed, seconds,
               array ? fmt::format(R"(, "shape": [{}], "dtype": "{}")",
                                   describe_axes(array->row_shape, array->rows), dtype)
                     : "",
               tally.json_errors) +
           '\n';
  }
  std::string text = fmt::format("{}: {} image{} in {:.2f} s", request.output, tally.done,
                                 tally.done == 1 ? "" : "s", seconds);
  if (tally.failed > 0) text += fmt::format(", {} failed", tally.failed);
  if (array) text += fmt::format("; {} {}", axes_tuple(array->row_shape, array->rows), dtype);
  return text + '\n';
}

}  // namespace

int64_t run(const Request& request) {
  if (scans_a_vector(request)) {
    scan_vector(request);
    return 0;
  }
  if (request.memory > 0) Budget::economise();
  const std::vector<Listed> inputs = list_images(request.inputs);
  if (inputs.empty()) fail<Error>("there are no images in {}", request.inputs.front());
  const std::unique_ptr<Output> output = open_output(request, inputs);
  const auto trace = request.trace.empty() ? nullptr : std::make_unique<TraceFile>(request.trace);
  Results results(request, inputs, *output, trace.get());

  Progress progress(std::ssize(inputs), request.quiet);
  Tally tally;
  const auto commit = [&](int64_t index, Outcome& outcome) {
    if (outcome.error.empty()) {
      ++tally.done;
    } else if (request.on_error == OnError::kRaise) {
      fail<Error>("{}{}", outcome.error,
                  advice(request, inputs[index], outcome.error, inputs.size()));
    } else {
      progress.clear();
      print_error(outcome.error);
      if (request.json) {
        tally.json_errors +=
            fmt::format(R"({}{{"key": {}, "error": {}}})", tally.failed > 0 ? ", " : "",
                        json_string(inputs[index].path), json_string(outcome.error));
      }
      ++tally.failed;
    }
    output->place(outcome);
    progress.update(index + 1, tally.failed);
  };
  // An array is written as outcomes are stored, and other files as they are prepared.
  const bool is_array = request.kind == OutputKind::kArray;
  const auto store = [&](const Outcome& outcome) {
    traced(is_array ? trace.get() : nullptr, "write", inputs[outcome.index].path,
           [&] { output->store(outcome); });
  };
  for (int64_t first = 0; first < std::ssize(inputs);) {
    const int64_t end = results.open_group(first);
    ordered_for(
        end - first, results.threads(),
        [&](int64_t i) {
          return process(results, first + i, inputs[first + i], *output,
                         is_array ? nullptr : trace.get());
        },
        [&](int64_t i, Outcome& outcome) { commit(first + i, outcome); }, store);
    first = end;
  }
  InterruptScope::poll();
  output->commit();
  if (trace) trace->commit();

  progress.clear();
  if (request.json || !request.quiet || request.kind == OutputKind::kRanking) {
    print_summary(summary(request, tally, *output, progress.seconds()));
  }
  return tally.failed;
}

}  // namespace pixlane::cli
