// Printing what a run or a check does.
#include <fmt/ranges.h>

#include "cli/commands.h"
#include "cli/console.h"
#include "cli/values.h"
#include "core/budget.h"
#include "core/views.h"

namespace pixlane::cli {

using namespace detail;

namespace {

void show_on_console(JobOptions& options, ProgressBar& bar, bool quiet) {
  if (!quiet) options.on_progress = std::ref(bar);
  options.on_warning = [&bar](const std::string& warning) {
    bar.clear();
    print_error(warning);
  };
  options.spell_options = as_flags;
}

/// With `--shard`, a JSON summary says where this part lies among the inputs.
void add_shard(const JobOptions& options, const JobReport& report, Value::Object& summary) {
  if (!options.shard) return;
  summary.push_back({"inputs", report.inputs});
  summary.push_back({"keys", fmt::format("{:016x}", report.keys)});
  summary.push_back({"range", Value::List{report.first, report.end}});
}

void print_as_json(const RunRequest& request, const RunReport& report, const Value::List& errors) {
  Value::List ranking;
  for (const auto& [key, score] : report.ranking) {
    ranking.emplace_back(Value::Object{{"key", key}, {"score", score}});
  }
  Value::Object summary{request.output.empty() ? Value::Member{"ranking", ranking}
                                               : Value::Member{"output", request.output},
                        {"done", report.done},
                        {"failed", report.failed},
                        {"decoded_on_device", report.decoded_on_device},
                        {"decoded_on_cpu", report.decoded_on_cpu},
                        {"seconds", seconds_value(report.seconds)}};
  if (request.options.resume && !request.output.empty()) {
    summary.push_back({"resumed", report.resumed});
  }
  if (request.options.skip_existing) summary.push_back({"existing", report.existing});
  if (report.row_shape) {
    summary.push_back({"shape", list_value(axes_of(*report.row_shape, report.rows))});
    summary.push_back({"dtype", word(report.row_shape->dtype)});
  }
  add_shard(request.options.job, report, summary);
  summary.push_back({"errors", errors});
  print_json(summary);
}

std::string summary_of(const RunRequest& request, const RunReport& report) {
  std::string text;
  for (const auto& [key, score] : report.ranking) {
    text += fmt::format("{:.6g}\t{}\n", score, printable(key));
  }
  if (request.output.empty() || request.quiet) return text;
  text = fmt::format("{}: {} image{} in {:.2f} s", printable(request.output), report.done,
                     report.done == 1 ? "" : "s", report.seconds);
  if (report.failed > 0) text += fmt::format(", {} failed", report.failed);
  if (report.existing > 0) text += fmt::format(", of which {} existed", report.existing);
  if (report.resumed > 0) text += fmt::format(", resumed after {}", report.resumed);
  if (const std::optional<Shape>& row = report.row_shape) {
    text += fmt::format("; {} {}", axes_tuple(*row, report.rows), word(row->dtype));
  }
  return text + '\n';
}

}  // namespace

bool execute(const RunRequest& request) {
  if (scans_a_vector(request)) {
    scan_vector(request);
    return false;
  }
  if (request.options.memory > 0) Budget::cover_whole_process();
  ProgressBar bar;
  RunOptions options = request.options;
  show_on_console(options.job, bar, request.quiet);
  Value::List errors;
  options.on_failure = [&](const RunFailure& failure) {
    bar.clear();
    print_error(failure.message);
    if (!request.json) return;
    errors.emplace_back(Value::Object{{"key", failure.key}, {"error", failure.message}});
  };
  const RunReport report =
      run(Pipeline(request.steps, request.pipeline), {request.inputs.begin(), request.inputs.end()},
          request.output, options);
  bar.clear();
  request.json ? print_as_json(request, report, errors) : print(summary_of(request, report));
  // A finished run is no failure, so a loop that retries until success ends despite bad inputs.
  return report.failed > 0 && !report.was_finished;
}

bool execute(const CheckRequest& request) {
  ProgressBar bar;
  CheckOptions options = request.options;
  show_on_console(options.job, bar, request.quiet);
  constexpr const auto& kKinds = kWords<Finding::Kind>;
  std::array<int64_t, kKinds.size()> counts{};
  Value::List findings;
  options.on_finding = [&](const Finding& finding) {
    ++counts[static_cast<size_t>(finding.kind)];
    const std::string_view kind = word(finding.kind);
    if (request.json) {
      findings.emplace_back(
          Value::Object{{"key", finding.key}, {"kind", kind}, {"detail", finding.detail}});
    } else if (finding.is_failure() || !request.quiet) {
      bar.clear();
      print(printable(fmt::format("{}: {}: {}", finding.key, kind, finding.detail)) + '\n');
    }
  };
  const CheckReport report = check({request.inputs.begin(), request.inputs.end()}, options);
  bar.clear();

  const int64_t files = report.end - report.first;
  Value::Object by_kind;
  std::vector<std::string> phrases;
  for (size_t i = 0; i < kKinds.size(); ++i) {
    by_kind.push_back({std::string(kKinds[i]), counts[i]});
    if (counts[i] > 0) phrases.push_back(fmt::format("{} {}", counts[i], kKinds[i]));
  }
  if (request.json) {
    Value::Object summary{
        {"checked", files}, {"failed", report.failed}, {"seconds", seconds_value(report.seconds)}};
    add_shard(options.job, report, summary);
    summary.push_back({"counts", by_kind});
    summary.push_back({"findings", findings});
    print_json(summary);
  } else if (!request.quiet) {
    if (phrases.empty()) phrases.emplace_back("nothing to report");
    print(fmt::format("{} file{} in {:.2f} s: {}\n", files, files == 1 ? "" : "s", report.seconds,
                      fmt::join(phrases, ", ")));
  }
  return report.failed > 0;
}

}  // namespace pixlane::cli
