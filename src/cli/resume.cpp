#include "cli/resume.h"

#include <algorithm>
#include <atomic>
#include <fstream>

#include "cli/console.h"
#include "core/fail.h"
#include "core/text.h"
#include "core/threads.h"

namespace pixlane::cli {

using namespace detail;

namespace {

namespace fs = std::filesystem;

/// Empty if the system does not say.
std::string boot_name() {
  std::string name;
  std::ifstream("/proc/sys/kernel/random/boot_id") >> name;
  return name;
}

/// Threads, the device and the budget may change, since they change no result.
RunJob job_of(const Request& request, const Inputs& inputs) {
  RunJob job{format_recipe(request.steps), {}, inputs.size(), inputs.hash_of_keys()};
  const auto add = [&](const char* name, bool is_given, const auto& value) {
    if (is_given) job.options[name] = fmt::format("{}", value);
  };
  add("--seed", request.pipeline.seed != 0, *request.pipeline.seed);
  add("--epoch", request.epoch != 0, request.epoch);
  add("--shard", request.part.count > 1,
      fmt::format("{}/{}", request.part.index, request.part.count));
  add("--on-error", request.on_error != OnError::kRaise,
      request.on_error == OnError::kSkip ? "skip" : "mark");
  add("--format", !request.format.empty(), request.format.substr(request.format.empty() ? 0 : 1));
  add("--quality", request.write.quality.has_value(), request.write.quality.value_or(0));
  add("--dpi", request.write.dpi.has_value(), request.write.dpi.value_or(0));
  add("--polarity", request.write.polarity.has_value(),
      word(request.write.polarity.value_or(Polarity{})));
  add("--bit-order", request.write.bit_order.has_value(),
      word(request.write.bit_order.value_or(BitOrder{})));
  add("--preview", !request.preview.empty(), request.preview);
  const bool writes_images = request.kind != OutputKind::kArray && request.format != ".npy";
  add("--mode", writes_images && request.tiff_steps != request.steps, "left to the format");
  return job;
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
  Search(const Request& request, const Inputs& inputs, const SavedOutput& output, StateFile& file)
      : request_(request), inputs_(inputs), output_(output), file_(file) {
    fresh_.boot = boot_name();
    fresh_.overwrites = request.overwrite;
    fresh_.job = job_of(request, inputs);
  }

  [[nodiscard]] Start find() const {
    if (!request_.resume) {
      if (!request_.overwrite) check_nothing_is_lost();
      return {Start::Kind::kAfresh, fresh_};
    }
    const std::string text = file_.read();
    if (const auto saved = parse(text, file_.path())) return from_unfinished(*saved);
    // An empty one is of a run that was killed as it began.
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
          "{}: cannot resume the unfinished run, as {}; to discard it, give --overwrite in place "
          "of --resume",
          request_.output, reason);
    };
    refuse_if(difference_from(saved));
    if (is_whole(saved)) {
      refuse_if(changed_input(saved.written));
      return {Start::Kind::kWhole, saved};
    }
    RunState state = fresh_;
    state.overwrites |= saved.overwrites;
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

  void check_nothing_is_lost() const {
    const auto saved = parse(file_.read(), file_.path());
    if (!saved) return;
    for (const RunMark& mark : {saved->written, saved->synced}) {
      if (mark.taken == 0 || !holds(mark)) continue;
      fail<Error>(
          "{}: an unfinished run has {} of {} inputs; add --resume, or --overwrite to discard it",
          request_.output, mark.taken, part_size_of(saved->job));
    }
  }

  /// An array's files do not depend on the inputs, which may be another job's.
  [[nodiscard]] bool holds(const RunMark& mark) const {
    const bool fits = mark.taken <= inputs_.part_size();
    return (fits || (!request_.resume && !output_.is_piecemeal())) && output_.holds(mark);
  }

  /// `--on-error` has made no difference until an input has failed.
  [[nodiscard]] std::string difference_from(const RunState& saved) const {
    RunJob was = saved.job;
    RunJob now = fresh_.job;
    if (saved.written.failed == 0) {
      was.options.erase("--on-error");
      now.options.erase("--on-error");
    }
    return difference(was, now);
  }

  /// With `--overwrite`, a finished output of any other kind is just an old file.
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
    if (request_.overwrite) return std::nullopt;
    fail<Error>("{}: cannot resume the finished run, as {}; add --overwrite to replace it",
                request_.output, reason);
  }

  /// In a folder, an unfinished run that is no other shard of this job is the one that was meant.
  void check_other_runs() const {
    for (const fs::path& path : output_.other_states()) {
      StateFile other(path);
      auto saved = parse(other.read(), path);
      if (!saved) continue;
      if (const auto shard = saved->job.options.find("--shard");
          shard != saved->job.options.end() && request_.part.count > 1 &&
          shard->second.ends_with(fmt::format("/{}", request_.part.count))) {
        shard->second = fresh_.job.options.at("--shard");
      }
      saved->written = {};  // Each shard may treat its bad inputs in its own way.
      const std::string reason = difference_from(*saved);
      if (reason.empty() || other.take(false) != StateFile::Found::kHeld) continue;
      fail<Error>(
          "{}: cannot resume the unfinished run, as {}; to start afresh, leave out --resume or "
          "delete {}",
          request_.output, reason, path.native());
    }
  }

  [[nodiscard]] bool is_whole(const RunState& state) const {
    return state.result && state.written.taken == inputs_.part_size() &&
           state.result == output_.stamp();
  }

  /// Those that are still to be read may have changed, so a bad one can be mended.
  [[nodiscard]] std::string changed_input(const RunMark& mark) const {
    std::atomic<uint64_t> stamp{0};
    parallel_for(mark.taken, request_.memory > 0 ? 1 : request_.pipeline.threads,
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
    print_error(fmt::format("{}: {}, so the run starts again from input {}", request_.output,
                            reason, mark.taken + 1));
  }

  const Request& request_;
  const Inputs& inputs_;
  const SavedOutput& output_;
  StateFile& file_;
  RunState fresh_;
};

}  // namespace

Start find_start(const Request& request, const Inputs& inputs, const SavedOutput& output,
                 StateFile& file) {
  if (file.take(false) == StateFile::Found::kBusy) fail_busy(request);
  Start start = Search(request, inputs, output, file).find();
  if (start.kind == Start::Kind::kFinished) return start;
  OverwriteGuard guard(request, inputs);
  guard.check_own(file.path());
  // The first run was allowed to replace these files, or else each is compared in its turn.
  if (start.kind == Start::Kind::kWhole ||
      (start.kind == Start::Kind::kResumed && (output.is_piecemeal() || start.state.overwrites))) {
    guard.allow_replacing();
  }
  if (file.is_held() && !request.resume) guard.suggest_resuming();
  output.check(guard);
  return start;
}

bool has_had_a_run(const Inputs& inputs, const SavedOutput& output) {
  const StateFile file(output.state_path());
  return std::ranges::any_of(std::array{file.read(), file.read_record(output.first_file())},
                             [&](const std::string& text) {
                               const auto state = parse(text, file.path());
                               return state && state->job.keys == inputs.hash_of_keys();
                             });
}

void fail_busy(const Request& request) {
  fail<Error>("{}: another run is writing it; wait for that to end, or choose another output",
              request.output);
}

}  // namespace pixlane::cli
