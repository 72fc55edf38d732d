// pixlane::run, which takes each input through the steps to the output.
#include "core/fail.h"
#include "core/ordered.h"
#include "jobs/advice.h"
#include "jobs/outputs/array.h"
#include "jobs/outputs/files.h"
#include "jobs/outputs/ranking.h"
#include "jobs/results.h"
#include "jobs/resume/checkpoints.h"
#include "jobs/trace_file.h"

namespace pixlane {

using namespace detail;

namespace {

namespace fs = std::filesystem;

/// Returns the input folder that is the output folder or contains it, or "".
std::string folder_around_output(const Job& job) {
  if (job.kind != OutputKind::kFolder) return "";
  std::error_code ignored;
  const std::string output = fs::weakly_canonical(fs::absolute(job.output), ignored) / "";
  for (const std::string& input : job.inputs) {
    if (!fs::is_directory(input, ignored)) continue;
    if (output.starts_with((fs::canonical(input, ignored) / "").native())) return input;
  }
  return "";
}

/// Results that are written among the inputs must not count as inputs of a later try.
Inputs list_inputs(const Job& job) {
  const std::optional<Shard>& shard = job.options.job.shard;
  const bool is_split = job.shard().count > 1;
  const std::string around =
      job.options.resume || job.options.skip_existing || is_split ? folder_around_output(job) : "";
  if (around.empty()) return {job.inputs, shard};
  if (is_split) {
    fail<UsageError>("{} is within {}, so one shard would take another's results for inputs",
                     job.output, around);
  }
  Inputs outside(job.inputs, shard, job.output);
  if (outside.size() > 0 &&
      (job.options.skip_existing || has_had_a_run(outside, FileOutput(job, outside)))) {
    return outside;
  }
  return {job.inputs, shard};
}

/// Takes a shard's inputs through the steps to the output, in order.
class Run {
 public:
  /// `checkpoints` is null for an output that is not saved.
  Run(const Job& job, const Inputs& inputs, Output& output, Checkpoints* checkpoints,
      RunReport& report)
      : job_(job),
        inputs_(inputs),
        output_(output),
        checkpoints_(checkpoints),
        report_(report),
        first_(inputs.first() + report.resumed),
        trace_(job.options.trace.empty() ? nullptr
                                         : std::make_unique<TraceFile>(job.options.trace)),
        results_(job, inputs, output, trace_.get()) {
    job.reporter.start(inputs.end() - first_);
    try {
      results_.check(first_, inputs.end());
    } catch (OverBudget& error) {
      explain_budget(error, job);
      throw;
    }
    if (job.options.on_error == OnError::kRaise) check_shards();
  }

  void take_all() {
    for (int64_t first = first_; first < inputs_.end();) {
      const int64_t end = results_.open_group(first, inputs_.end());
      ordered_for(
          end - first, results_.threads(), [&](int64_t i) { return process(first + i); },
          [&](int64_t /*i*/, Outcome& outcome) { place(outcome); },
          [&](const Outcome& outcome) { store(outcome); });
      first = end;
    }
    InterruptScope::poll();
  }

  /// A shard with no result of its own must still write an array that fits the other shards'.
  std::optional<Shape> shape_in_other_shards() {
    for (int64_t index = 0; index < inputs_.size(); ++index) {
      InterruptScope::poll();
      const bool is_own = index >= inputs_.first() && index < inputs_.end();
      if (is_own || !inputs_.can_reread(index)) continue;
      results_.open_group(index, index + 1);
      const Outcome outcome = results_.take(index);
      if (!outcome.error) return outcome.image.shape();
    }
    is_ended_by_an_input_ = true;
    return std::nullopt;
  }

  /// Comes once the output is finished.
  void finish() {
    if (trace_) trace_->commit();
    job_.reporter.finish();
  }

  [[nodiscard]] bool is_ended_by_an_input() const { return is_ended_by_an_input_; }

 private:
  /// A tar shard's damage is known already, so it need not end the run hours from now.
  void check_shards() const {
    for (int64_t index = first_; index < inputs_.end(); ++index) {
      if (!inputs_.is_fault(index)) continue;
      try {
        static_cast<void>(inputs_.file(index));
      } catch (Error& error) {
        if (inputs_.size() > 1) advise(error, job_.spell(R"(on_error="skip")") + " would go on");
        throw;
      }
    }
  }

  Outcome process(int64_t index) {
    job_.reporter.show_progress();
    Outcome outcome = results_.take(index);
    if (!outcome.error) prepare(outcome);
    outcome.result_stamp = output_.result_stamp(index);
    return outcome;
  }

  void prepare(Outcome& outcome) {
    const std::string key = inputs_.key(outcome.index);
    try {
      traced(is_array() ? nullptr : trace_.get(), "write", key, [&] { output_.prepare(outcome); });
    } catch (Error& error) {
      if (!is_fault_of_input(error, inputs_, outcome.index)) throw;
      const bool is_of_format = dynamic_cast<const FileError*>(&error) == nullptr;
      error.reword(key, fmt::format("its result cannot be written: {}", error.what()));
      if (is_of_format) {
        advise(error, fmt::format("see {} and {}", job_.spell("mode"), job_.spell("format")));
      }
      outcome.image = {};
      outcome.error = std::current_exception();
    }
  }

  void place(Outcome& outcome) try {
    if (outcome.error) report_failure(outcome);
    checkpoints_ != nullptr ? checkpoints_->place(outcome) : output_.place(outcome);
    ++(outcome.error ? report_.failed : report_.done);
    if (output_.exists_already(outcome.index)) {
      ++report_.existing;
    } else if (!outcome.error) {
      ++(outcome.is_decoded_on_device ? report_.decoded_on_device : report_.decoded_on_cpu);
    }
    job_.reporter.count(outcome.error != nullptr);
  } catch (const Error&) {
    is_ended_by_an_input_ = true;
    throw;
  }

  void report_failure(Outcome& outcome) {
    const std::string key = inputs_.key(outcome.index);
    try {
      std::rethrow_exception(outcome.error);
    } catch (Error& error) {
      if (auto* refusal = dynamic_cast<OverBudget*>(&error)) explain_budget(*refusal, job_);
      if (job_.options.on_error == OnError::kRaise) {
        const bool is_long = checkpoints_ != nullptr && checkpoints_->is_long();
        advise_on_bad_input(error, job_, key, inputs_.size(), is_long);
        throw;
      }
      outcome.message = error.what();
    }
    RunFailure failure{outcome.index, key, outcome.error, outcome.message};
    job_.options.on_failure ? job_.options.on_failure(failure)
                            : report_.errors.push_back(std::move(failure));
  }

  void store(const Outcome& outcome) {
    Trace* const trace = is_array() ? trace_.get() : nullptr;
    traced(trace, "write", trace != nullptr ? inputs_.key(outcome.index) : "",
           [&] { output_.store(outcome); });
    if (checkpoints_ != nullptr) checkpoints_->stored(outcome.index);
  }

  /// An array is written as outcomes are stored, and other files as they are prepared.
  [[nodiscard]] bool is_array() const { return job_.kind == OutputKind::kArray; }

  const Job& job_;
  const Inputs& inputs_;
  Output& output_;
  Checkpoints* checkpoints_;
  RunReport& report_;
  int64_t first_;
  std::unique_ptr<TraceFile> trace_;
  Results results_;
  bool is_ended_by_an_input_ = false;
};

void rank(const Job& job, const Inputs& inputs, RunReport& report) {
  Ranking ranking(job, inputs, report.ranking);
  const OverwriteGuard of_the_trace(job, inputs);
  Run run(job, inputs, ranking, nullptr, report);
  run.take_all();
  ranking.complete();
  run.finish();
}

/// `array` is the output, if that is an array.
void write_rest(Run& run, const Job& job, ArrayOutput* array, Checkpoints& checkpoints) try {
  if (checkpoints.kind() != Start::Kind::kWhole) {
    checkpoints.begin();
    run.take_all();
    if (array != nullptr && !array->row_shape()) array->set_row_shape(run.shape_in_other_shards());
  }
  checkpoints.finish();
} catch (Interrupted& interrupted) {
  interrupted.can_resume = checkpoints.stop(false);
  throw;
} catch (Error& error) {
  const bool can_resume = checkpoints.stop(run.is_ended_by_an_input());
  if (!run.is_ended_by_an_input()) advise_on_stop(error, job, can_resume);
  throw;
} catch (...) {
  checkpoints.stop(false);
  throw;
}

void save(Job& job, const Inputs& inputs, SavedOutput& output, ArrayOutput* array,
          RunReport& report) {
  Checkpoints checkpoints(job, inputs, output);
  follow_first_try(checkpoints.state().job, job);
  const RunMark& written = checkpoints.state().written;
  report.resumed = written.taken;
  report.failed = written.failed;
  report.done = written.taken - written.failed;
  report.was_finished = checkpoints.kind() == Start::Kind::kFinished;
  if (report.failed > 0) {
    job.reporter.warn(fmt::format("{}: {} input{} had failed{}", job.output, report.failed,
                                  report.failed == 1 ? "" : "s",
                                  array != nullptr ? "; see " + array->index_path().native() : ""));
  }
  if (report.was_finished) {
    checkpoints.finish();
  } else {
    Run run(job, inputs, output, &checkpoints, report);
    write_rest(run, job, array, checkpoints);
    run.finish();
  }
  if (array == nullptr) return;
  report.row_shape = checkpoints.state().row;
  report.rows = array->rows_at(written);
}

}  // namespace

RunReport run(const Pipeline& pipeline, const std::vector<fs::path>& inputs, const fs::path& output,
              const RunOptions& options) {
  RunReport report;
  Reporter reporter(options.job, report);
  Job job(pipeline, inputs, output, options, reporter);
  const Inputs listed = list_inputs(job);
  reporter.note_inputs(listed, job.inputs.front());
  if (job.kind == OutputKind::kRanking) {
    rank(job, listed, report);
  } else if (job.kind == OutputKind::kArray) {
    ArrayOutput array(job, listed);
    save(job, listed, array, &array, report);
  } else {
    FileOutput files(job, listed);
    save(job, listed, files, nullptr, report);
  }
  return report;
}

RunReport convert(const std::vector<fs::path>& inputs, const fs::path& output,
                  const RunOptions& options, const Decode& reading) {
  return run(Pipeline({reading}), inputs, output, options);
}

}  // namespace pixlane
