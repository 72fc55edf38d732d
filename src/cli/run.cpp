#include "cli/run.h"

#include <algorithm>

#include "cli/array_output.h"
#include "cli/checkpoints.h"
#include "cli/console.h"
#include "cli/file_output.h"
#include "cli/results.h"
#include "cli/scan.h"
#include "cli/summary.h"
#include "cli/trace_file.h"
#include "core/budget.h"
#include "core/fail.h"
#include "core/ordered.h"
#include "pipeline/decode.h"

namespace pixlane::cli {

using namespace detail;

namespace {

namespace fs = std::filesystem;

/// The folder among the inputs that has the output folder in it, or is it; or "".
std::string folder_around_output(const Request& request) {
  if (request.kind != OutputKind::kFolder) return "";
  std::error_code ignored;
  const std::string output = fs::weakly_canonical(fs::absolute(request.output), ignored) / "";
  for (const std::string& input : request.inputs) {
    if (!fs::is_directory(input, ignored)) continue;
    if (output.starts_with((fs::canonical(input, ignored) / "").native())) return input;
  }
  return "";
}

/// Results that are written among the inputs must not change what those are, from run to run.
Inputs list_inputs(const Request& request) {
  const bool is_shared = request.resume || request.part.count > 1;
  const std::string around = is_shared ? folder_around_output(request) : "";
  if (!around.empty() && request.part.count > 1) {
    fail<UsageError>("{} is within {}, so one shard would take another's results for inputs",
                     request.output, around);
  }
  if (!around.empty()) {
    Inputs outside(request.inputs, request.part, request.output);
    if (outside.size() > 0 && has_had_a_run(outside, FileOutput(request, outside))) return outside;
  }
  return {request.inputs, request.part};
}

/// What to try next, when the input `key` has ended a run of `count`.
std::string advice(const Request& request, std::string_view key, std::string_view error,
                   int64_t count, bool is_long) {
  if (request.memory == 0 && error.find(kPastMaxPixels) != std::string_view::npos) {
    return " (raise --max-pixels, or stream it with --memory 1G)";
  }
  if (key.ends_with(".txt")) return fmt::format(" (for a list of images, write @{})", key);
  if (count == 1) return "";
  if (request.resume || is_long) return " (--on-error skip --resume would go on from here)";
  const bool leaves_files = request.kind == OutputKind::kFolder && !request.overwrite;
  return fmt::format(" (--on-error skip{} would go on)", leaves_files ? " --overwrite" : "");
}

/// Takes a part's inputs through the steps to the output, in order.
class Run {
 public:
  /// `checkpoints` is null for an output that is not saved.
  Run(const Request& request, const Inputs& inputs, Output& output, Checkpoints* checkpoints)
      : request_(request),
        inputs_(inputs),
        output_(output),
        checkpoints_(checkpoints),
        tally_(tally_of(checkpoints)),
        first_(inputs.first() + tally_.taken),
        trace_(request.trace.empty() ? nullptr : std::make_unique<TraceFile>(request.trace)),
        results_(request, inputs, output, trace_.get()),
        progress_(inputs.end() - first_, request.quiet) {
    results_.check(first_, inputs.end());
    if (request.on_error == OnError::kRaise) check_shards();
  }

  /// What earlier runs have done.
  static Tally tally_of(const Checkpoints* checkpoints) {
    Tally tally;
    if (checkpoints == nullptr) return tally;
    tally.taken = tally.resumed = checkpoints->state().written.taken;
    tally.failed = checkpoints->state().written.failed;
    return tally;
  }

  void take_all() {
    for (int64_t first = first_; first < inputs_.end();) {
      const int64_t end = results_.open_group(first, inputs_.end());
      ordered_for(
          end - first, results_.threads(),
          [&](int64_t i) {
            Outcome outcome = process(first + i);
            outcome.result_stamp = output_.result_stamp(first + i);
            return outcome;
          },
          [&](int64_t /*i*/, Outcome& outcome) { place(outcome); },
          [&](const Outcome& outcome) { store(outcome); });
      first = end;
    }
    InterruptScope::poll();
  }

  /// A part with no result of its own must still fit the others'.
  std::optional<Shape> shape_in_other_parts() {
    for (int64_t index = 0; index < inputs_.size(); ++index) {
      InterruptScope::poll();
      const bool is_own = index >= inputs_.first() && index < inputs_.end();
      if (is_own || !inputs_.can_reread(index)) continue;
      try {
        results_.open_group(index, index + 1);
        return results_.take(index).shape();
      } catch (const Error& error) {
        if (!is_of_one_sample(error)) throw;
      }
    }
    return std::nullopt;
  }

  /// Once the output is finished.
  Tally finish() {
    if (trace_) trace_->commit();
    progress_.clear();
    tally_.seconds = progress_.seconds();
    return tally_;
  }

  [[nodiscard]] bool was_ended_by_an_input() const { return is_ended_by_an_input_; }
  void blame_the_inputs() { is_ended_by_an_input_ = true; }

 private:
  /// Their damage is known already, so it need not end the run hours from now.
  void check_shards() const {
    for (int64_t index = first_; index < inputs_.end(); ++index) {
      if (!inputs_.is_fault(index)) continue;
      try {
        static_cast<void>(inputs_.file(index));
      } catch (const Error& error) {
        fail<Error>("{}{}", error.what(),
                    inputs_.size() > 1 ? " (--on-error skip would go on)" : "");
      }
    }
  }

  Outcome process(int64_t index) {
    Outcome outcome;
    outcome.index = index;
    if (checkpoints_ != nullptr) outcome.stamp = inputs_.stamp(index);
    const std::string key = inputs_.key(index);
    try {
      try {
        outcome.image = results_.take(index);
      } catch (const Error& error) {
        const auto* of_file = dynamic_cast<const FileError*>(&error);
        if (!is_of_one_sample(error) || (of_file != nullptr && of_file->path() != key)) throw;
        outcome.error = error.what();
        return outcome;
      }
      prepare(outcome, key);
    } catch (const FileError& error) {
      // A full disk is no fault of this input, but a name from a shard may be too long for any.
      if (error.code() != std::errc::filename_too_long || !inputs_.is_member(index)) throw;
      outcome.error = fmt::format("{} -> {}", key, error.what());
    }
    return outcome;
  }

  void prepare(Outcome& outcome, const std::string& key) {
    try {
      traced(is_array() ? nullptr : trace_.get(), "write", key, [&] { output_.prepare(outcome); });
    } catch (const FileError&) {
      throw;
    } catch (const Error& error) {
      if (!is_of_one_sample(error)) throw;
      outcome.error = fmt::format("{} -> {} (see --mode and --format)", key, error.what());
    }
  }

  void place(Outcome& outcome) try {
    if (!outcome.error.empty()) report_failure(outcome);
    checkpoints_ != nullptr ? checkpoints_->place(outcome) : output_.place(outcome);
    ++tally_.taken;
    progress_.update(tally_.taken - tally_.resumed, tally_.failed);
  } catch (const Error&) {
    blame_the_inputs();
    throw;
  }

  void report_failure(const Outcome& outcome) {
    const std::string key = inputs_.key(outcome.index);
    if (request_.on_error == OnError::kRaise) {
      const bool is_long = checkpoints_ != nullptr && checkpoints_->is_long();
      fail<Error>("{}{}", outcome.error,
                  advice(request_, key, outcome.error, inputs_.size(), is_long));
    }
    progress_.clear();
    print_error(outcome.error);
    ++tally_.failed;
    if (!request_.json) return;
    tally_.json_errors +=
        fmt::format(R"({}{{"key": {}, "error": {}}})", tally_.json_errors.empty() ? "" : ", ",
                    json_string(key), json_string(outcome.error));
  }

  void store(const Outcome& outcome) {
    Trace* const trace = is_array() ? trace_.get() : nullptr;
    traced(trace, "write", trace != nullptr ? inputs_.key(outcome.index) : "",
           [&] { output_.store(outcome); });
    if (checkpoints_ != nullptr) checkpoints_->stored(outcome.index);
  }

  /// An array is written as outcomes are stored, and other files as they are prepared.
  [[nodiscard]] bool is_array() const { return request_.kind == OutputKind::kArray; }

  const Request& request_;
  const Inputs& inputs_;
  Output& output_;
  Checkpoints* checkpoints_;
  Tally tally_;
  int64_t first_;
  std::unique_ptr<TraceFile> trace_;
  Results results_;
  Progress progress_;
  bool is_ended_by_an_input_ = false;
};

int64_t rank(const Request& request, const Inputs& inputs) {
  const OverwriteGuard of_the_trace(request, inputs);
  Ranking ranking(request, inputs);
  Run run(request, inputs, ranking, nullptr);
  run.take_all();
  ranking.complete();
  const Tally tally = run.finish();
  print_summary(summary(request, inputs, tally, ranking));
  return tally.failed;
}

/// `array` is the output, if that is an array.
Tally write_rest(const Request& request, const Inputs& inputs, SavedOutput& output,
                 ArrayOutput* array, Checkpoints& checkpoints) {
  Run run(request, inputs, output, &checkpoints);
  try {
    if (checkpoints.kind() != Start::Kind::kWhole) {
      checkpoints.begin();
      run.take_all();
      if (array != nullptr && !array->row_shape()) {
        array->set_row_shape(run.shape_in_other_parts());
        if (!array->row_shape()) run.blame_the_inputs();
      }
    }
    checkpoints.finish();
  } catch (Interrupted& interrupted) {
    interrupted.can_resume = checkpoints.stop(false);
    throw;
  } catch (const FileError& error) {
    const bool can_resume = checkpoints.stop(run.was_ended_by_an_input());
    // A file that is in the way has its own advice.
    if (!can_resume || error.code() == std::errc::file_exists) throw;
    fail<Error>("{} (once that is mended, --resume would go on)", error.what());
  } catch (const OutOfMemory& error) {
    fail<Error>("{} (fewer --threads take less{})", error.what(),
                checkpoints.stop(false) ? ", and --resume would go on" : "");
  } catch (...) {
    checkpoints.stop(run.was_ended_by_an_input());
    throw;
  }
  return run.finish();
}

int64_t save(const Request& request, const Inputs& inputs, SavedOutput& output,
             ArrayOutput* array) {
  Checkpoints checkpoints(request, inputs, output);
  const bool was_finished = checkpoints.kind() == Start::Kind::kFinished;
  if (was_finished) checkpoints.finish();
  if (const int64_t failed = checkpoints.state().written.failed; failed > 0) {
    print_error(fmt::format("{}: {} input{} had failed{}", request.output, failed,
                            failed == 1 ? "" : "s",
                            array != nullptr ? "; see " + array->index_path().native() : ""));
  }
  Tally tally = was_finished ? Run::tally_of(&checkpoints)
                             : write_rest(request, inputs, output, array, checkpoints);
  if (array != nullptr) {
    tally.row_shape = checkpoints.state().row;
    tally.rows = array->rows_at(checkpoints.state().written);
  }
  if (request.json || !request.quiet) print_summary(summary(request, inputs, tally));
  // So a loop that retries until success ends, even if some inputs are bad.
  return was_finished ? 0 : tally.failed;
}

}  // namespace

int64_t run(const Request& request) {
  if (scans_a_vector(request)) {
    scan_vector(request);
    return 0;
  }
  if (request.memory > 0) Budget::economise();
  const Inputs inputs = list_inputs(request);
  inputs.check_found();
  if (request.kind == OutputKind::kRanking) return rank(request, inputs);
  if (request.kind == OutputKind::kArray) {
    ArrayOutput array(request, inputs);
    return save(request, inputs, array, &array);
  }
  FileOutput files(request, inputs);
  return save(request, inputs, files, nullptr);
}

}  // namespace pixlane::cli
