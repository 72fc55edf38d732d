#include "jobs/advice.h"

#include "core/fail.h"
#include "pipeline/prepare.h"

namespace pixlane::detail {

void advise(Error& error, std::string_view advice) {
  error.reword(error.source(), fmt::format("{} ({})", error.reason(), advice));
}

void explain_budget(OverBudget& error, const Job& job) {
  const OverBudget::Need& need = error.need();
  if (need.is_for_orientation) advise(error, job.spell("orient=False") + " ignores it");
  const std::string shortfall =
      need.pixels > 0
          ? fmt::format("that holds {} pixels, which is more than max_pixels, {}", need.pixels,
                        decode_of(job.steps).max_pixels)
          : fmt::format("it needs {}{}, and has {}",
                        job.spell(fmt::format(R"(memory="{}")", size_text(need.bytes))),
                        need.is_lower_bound ? " or more" : "", size_text(job.options.memory));
  error.reword(error.source(), fmt::format("{}; {}", error.reason(), shortfall));
}

void advise_on_bad_input(Error& error, const Job& job, std::string_view key, int64_t count,
                         bool is_long) {
  const RunOptions& options = job.options;
  if (options.memory == 0 && dynamic_cast<const TooManyPixels*>(&error) != nullptr) {
    advise(error, fmt::format("raise {}, or stream it with {}", job.spell("max_pixels"),
                              job.spell(R"(memory="1G")")));
  } else if (key.ends_with(".txt")) {
    advise(error, fmt::format("for a list of images, write @{}", key));
  } else if (count > 1 && (options.resume || is_long)) {
    advise(error, job.spell(R"(on_error="skip", resume=True)") + " would go on from here");
  } else if (count > 1) {
    const bool leaves_files = job.kind == OutputKind::kFolder && !options.overwrite;
    advise(error,
           job.spell(leaves_files ? R"(on_error="skip", overwrite=True)" : R"(on_error="skip")") +
               " would go on");
  }
}

void advise_on_stop(Error& error, const Job& job, bool can_resume) {
  const std::string resuming = job.spell("resume=True") + " would go on";
  if (dynamic_cast<const OutOfMemory*>(&error) != nullptr) {
    advise(error, fmt::format("fewer {} take less{}", job.spell("threads"),
                              can_resume ? ", and " + resuming : ""));
  } else if (can_resume && dynamic_cast<const FileError*>(&error) != nullptr) {
    advise(error, "once that is mended, " + resuming);
  }
}

}  // namespace pixlane::detail
