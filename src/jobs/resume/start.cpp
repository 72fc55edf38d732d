#include "jobs/resume/start.h"

#include <algorithm>
#include <atomic>

#include "core/fail.h"
#include "core/os/process.h"
#include "core/text.h"
#include "core/threads.h"

namespace pixlane::detail {

namespace {

namespace fs = std::filesystem;

/// Threads, the device and the budget are left out, since they change no result.
RunJob job_of(const Job& job, const Inputs& inputs) {
  RunJob saved{format_recipe(job.steps), {}, inputs.size(), inputs.hash_of_keys()};
  const auto add = [&](const char* name, bool is_given, const auto& value) {
    if (is_given) saved.options[name] = fmt::format("{}", value);
  };
  const RunOptions& options = job.options;
  const WriteOptions& write = options.write;
  add("--seed", job.seed != 0, job.seed);
  add("--epoch", options.epoch != 0, options.epoch);
  add("--shard", job.shard().count > 1, fmt::format("{}/{}", job.shard().index, job.shard().count));
  add("--on-error", options.on_error != OnError::kRaise,
      options.on_error == OnError::kSkip ? "skip" : "mark");
  add("--format", !options.format.empty(), options.format.substr(options.format.empty() ? 0 : 1));
  add("--quality", write.quality.has_value(), write.quality.value_or(0));
  add("--dpi", write.dpi.has_value(), write.dpi.value_or(0));
  add("--polarity", write.polarity.has_value(), word(write.polarity.value_or(Polarity{})));
  add("--bit-order", write.bit_order.has_value(), word(write.bit_order.value_or(BitOrder{})));
  add("--compression", write.compression.has_value(),
      word(write.compression.value_or(Compression{})));
  add("--tile", write.tile.has_value(), write.tile.value_or(0));
  add("--level", write.level.has_value(), write.level.value_or(0));
  add("--subsampling", write.subsampling.has_value(),
      word(write.subsampling.value_or(Subsampling{})));
  add("--progressive", write.progressive, "true");
  add("--metadata", options.metadata != KeptMetadata::kColour, word(options.metadata));
  if (options.preview) add("--preview", true, options.preview->path.native());
  return saved;
}

std::optional<RunState> parse(std::string_view text, const fs::path& path) {
  try {
    return parse_run_state(text);
  } catch (...) {
    rethrow_from(path.native());
  }
}

/// How many inputs the job has in its own part.
int64_t part_size_of(const RunJob& job) {
  const auto shard = job.options.find("--shard");
  if (shard == job.options.end()) return job.inputs;
  const std::string_view text = shard->second;
  const size_t slash = text.find('/');
  const int64_t index = parse_whole_text<int64_t>(text.substr(0, slash)).value_or(0);
  const int64_t count =
      std::max<int64_t>(parse_whole_text<int64_t>(text.substr(slash + 1)).value_or(1), 1);
  return job.inputs / count + (index < job.inputs % count ? 1 : 0);
}

class Search {
 public:
  Search(const Job& job, const Inputs& inputs, const SavedOutput& output, StateFile& file)
      : job_(job), inputs_(inputs), output_(output), file_(file) {
    fresh_.boot = boot_id();
    fresh_.overwrites = job.options.overwrite;
    fresh_.job = job_of(job, inputs);
  }

  [[nodiscard]] Start find() const {
    if (job_.options.skip_existing) {
      check_existing_results();
      return {Start::Kind::kAfresh, fresh_};
    }
    if (!job_.options.resume) {
      if (!job_.options.overwrite) check_nothing_is_lost();
      return {Start::Kind::kAfresh, fresh_};
    }
    const std::string text = file_.read();
    if (const auto saved = parse(text, file_.path())) return from_unfinished(*saved);
    // An empty state is left by a run that was killed as it began.
    if (!text.empty()) warn_of_restart(fmt::format("{} is damaged", file_.path().native()));
    if (const auto record = matching_record()) return {Start::Kind::kFinished, *record};
    check_other_runs();
    return {Start::Kind::kAfresh, fresh_};
  }

 private:
  [[nodiscard]] Start from_unfinished(const RunState& saved) const {
    const auto refuse_if = [&](const std::string& reason) {
      if (reason.empty()) return;
      fail<Error>(
          "{}: cannot resume the unfinished run, as {}; to discard it, give {} in place of {}",
          job_.output, reason, job_.spell("overwrite=True"), job_.spell("resume=True"));
    };
    refuse_if(difference_from(saved));
    if (is_whole(saved)) {
      refuse_if(changed_input(saved.written));
      return {Start::Kind::kWhole, saved};
    }
    RunState state = fresh_;
    state.overwrites |= saved.overwrites;
    state.job.recipe = saved.job.recipe;
    state.job.has_auto_mode = saved.job.has_auto_mode;
    if (saved.job.options.contains("--seed")) {
      state.job.options["--seed"] = saved.job.options.at("--seed");
    } else {
      state.job.options.erase("--seed");
    }
    const bool is_same_boot = !saved.boot.empty() && saved.boot == fresh_.boot;
    const RunMark& latest = is_same_boot ? saved.written : saved.synced;
    for (const RunMark& mark : {latest, saved.synced}) {
      if (!holds(mark)) continue;
      refuse_if(changed_input(mark));
      state.written = mark;
      state.synced = saved.synced;
      if (mark.taken > mark.failed) state.row = saved.row;
      break;
    }
    if (state.written != latest) {
      warn_of_restart("some of what was written is gone or has changed", state.written);
    }
    return {Start::Kind::kResumed, state};
  }

  /// The results that are left must be this job's, if a state or a record can tell.
  void check_existing_results() const {
    auto saved = parse(file_.read(), file_.path());
    output_.find_existing([&](const fs::path& result) {
      if (!saved) saved = parse(file_.read_record(result), result);
      return saved.has_value();
    });
    if (!saved) return;
    saved->written = {};
    saved->job.inputs = fresh_.job.inputs;
    saved->job.keys = fresh_.job.keys;
    saved->job.options.erase("--shard");
    if (job_.shard().count > 1) saved->job.options["--shard"] = fresh_.job.options.at("--shard");
    if (const std::string reason = difference_from(*saved); !reason.empty()) {
      fail<Error>(
          "{}: its results are another run's, as {}; to replace them, give {} in place of {}",
          job_.output, reason, job_.spell("overwrite=True"), job_.spell("skip_existing=True"));
    }
  }

  void check_nothing_is_lost() const {
    const auto saved = parse(file_.read(), file_.path());
    if (!saved) return;
    for (const RunMark& mark : {saved->written, saved->synced}) {
      if (mark.taken == 0 || !holds(mark)) continue;
      fail<Error>("{}: an unfinished run has {} of {} inputs; add {}, or {} to discard it",
                  job_.output, mark.taken, part_size_of(saved->job), job_.spell("resume=True"),
                  job_.spell("overwrite=True"));
    }
  }

  /// An array's files do not depend on the inputs, which may be another job's.
  [[nodiscard]] bool holds(const RunMark& mark) const {
    const bool fits = mark.taken <= inputs_.part_size();
    return (fits || (!job_.options.resume && !output_.is_piecemeal())) && output_.holds(mark);
  }

  [[nodiscard]] std::string difference_from(const RunState& saved) const {
    RunJob was = saved.job;
    RunJob now = fresh_.job;
    // A pipeline that was given no seed goes on with the seed of the first try.
    if (!job_.pipeline_options.seed) {
      was.options.erase("--seed");
      now.options.erase("--seed");
    }
    // What is done with a bad input has made no difference until an input has failed.
    if (saved.written.failed == 0) {
      was.options.erase("--on-error");
      now.options.erase("--on-error");
    }
    return difference(was, now, [&](std::string_view option) { return job_.spell(option); });
  }

  /// If the job may overwrite, a finished output of any other kind is just an old file.
  [[nodiscard]] std::optional<RunState> matching_record() const {
    const fs::path result = output_.first_file();
    std::error_code ignored;
    if (!fs::exists(result, ignored)) return std::nullopt;
    auto record = parse(file_.read_record(result), result);
    if (!record) return std::nullopt;
    std::string reason = difference_from(*record);
    if (reason.empty() && !is_whole(*record)) reason = "its results have been changed or removed";
    if (reason.empty()) reason = changed_input(record->written);
    if (reason.empty()) return record;
    if (job_.options.overwrite) return std::nullopt;
    const bool has_other_inputs =
        job_.kind == OutputKind::kFolder && record->job.keys != fresh_.job.keys;
    fail<Error>("{}: cannot resume the finished run, as {}; add {} to replace it{}", job_.output,
                reason, job_.spell("overwrite=True"),
                has_other_inputs ? fmt::format(", or {} to make only what is missing",
                                               job_.spell("skip_existing=True"))
                                 : "");
  }

  /// In a folder, an unfinished run that is no other shard of this job is the one that was meant.
  void check_other_runs() const {
    for (const fs::path& path : output_.other_states()) {
      StateFile other(path);
      auto saved = parse(other.read(), path);
      if (!saved) continue;
      if (const auto shard = saved->job.options.find("--shard");
          shard != saved->job.options.end() && job_.shard().count > 1 &&
          shard->second.ends_with(fmt::format("/{}", job_.shard().count))) {
        shard->second = fresh_.job.options.at("--shard");
      }
      saved->written = {};  // Each shard may treat its bad inputs in its own way.
      const std::string reason = difference_from(*saved);
      if (reason.empty() || other.take(false) != StateFile::Found::kHeld) continue;
      fail<Error>(
          "{}: cannot resume the unfinished run, as {}; to start afresh, leave out {} or "
          "delete {}",
          job_.output, reason, job_.spell("resume=True"), path.native());
    }
  }

  [[nodiscard]] bool is_whole(const RunState& state) const {
    return state.result && state.written.taken == inputs_.part_size() &&
           state.result == output_.stamp();
  }

  /// Inputs that are still to be read may have changed, so a bad one can be mended.
  [[nodiscard]] std::string changed_input(const RunMark& mark) const {
    std::atomic<uint64_t> stamp{0};
    parallel_for(mark.taken, job_.options.memory > 0 ? 1 : job_.pipeline_options.threads,
                 [&](int64_t i) { stamp += inputs_.stamp(inputs_.first() + i); });
    if (stamp == mark.stamp) return "";
    // A missing file counts as the newest.
    std::string newest;
    auto newest_time = fs::file_time_type::min();
    for (int64_t index = inputs_.first(); index < inputs_.first() + mark.taken; ++index) {
      std::error_code error;
      auto time = fs::last_write_time(inputs_.holder(index), error);
      if (error) time = fs::file_time_type::max();
      if (time < newest_time) continue;
      newest_time = time;
      newest = inputs_.holder(index);
    }
    return fmt::format("one of the inputs that it read has changed since, perhaps {}", newest);
  }

  void warn_of_restart(std::string_view reason, const RunMark& mark = {}) const {
    job_.reporter.warn(fmt::format("{}: {}, so the run starts again from input {}", job_.output,
                                   reason, mark.taken + 1));
  }

  const Job& job_;
  const Inputs& inputs_;
  const SavedOutput& output_;
  StateFile& file_;
  RunState fresh_;
};

}  // namespace

Start find_start(const Job& job, const Inputs& inputs, const SavedOutput& output, StateFile& file) {
  if (file.take(false) == StateFile::Found::kBusy) fail_busy(job);
  Start start = Search(job, inputs, output, file).find();
  if (start.kind == Start::Kind::kFinished) return start;
  OverwriteGuard guard(job, inputs);
  guard.check_own(file.path());
  // The first run was allowed to replace these files, or else each is compared in its turn.
  if (start.kind == Start::Kind::kWhole ||
      (start.kind == Start::Kind::kResumed && (output.is_piecemeal() || start.state.overwrites))) {
    guard.allow_replacing();
  }
  if (file.is_held() && !job.options.resume) guard.suggest_resuming();
  output.check(guard);
  return start;
}

void follow_first_try(const RunJob& saved, Job& job) {
  job.seed = seed_of(saved);
  if (saved.has_auto_mode) return;
  const Decode before = decode_of(parse_recipe(saved.recipe));
  const Decode now = decode_of(job.steps);
  job.auto_is_rgb = now.mode == Mode::kAuto && before.mode == Mode::kRgb;
  if (now.on_white) job.steps.front() = before;
}

bool has_had_a_run(const Inputs& inputs, const SavedOutput& output) {
  const StateFile file(output.state_path());
  return std::ranges::any_of(std::array{file.read(), file.read_record(output.first_file())},
                             [&](const std::string& text) {
                               const auto state = parse(text, file.path());
                               return state && state->job.keys == inputs.hash_of_keys();
                             });
}

void fail_busy(const Job& job) {
  fail<Error>("{}: another run is writing it; wait for that to end, or choose another output",
              job.output);
}

}  // namespace pixlane::detail
