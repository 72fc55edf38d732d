#include "jobs/outputs/overwrite_guard.h"

#include <algorithm>
#include <optional>

#include "core/fail.h"
#include "core/interrupt.h"

namespace pixlane::detail {

namespace {

namespace fs = std::filesystem;

std::optional<FileStatus::Identity> identity_of(const std::string& path) {
  const std::optional<FileStatus> status = status_of(path);
  return status ? std::optional(status->identity) : std::nullopt;
}

[[noreturn]] void refuse_to_replace(std::string_view output, std::string_view option,
                                    std::string_view more_advice = "") {
  throw Error(output, fmt::format("it exists; add {} to replace it{}", option, more_advice));
}

[[noreturn]] void refuse_to_replace_input(std::string_view output) {
  throw Error(output, "it is one of the inputs, and inputs are never replaced");
}

}  // namespace

void check_replacing(const std::string& output, bool overwrite, std::string_view option,
                     std::span<const std::string> inputs) {
  const auto identity = identity_of(output);
  if (!identity) return;
  if (std::ranges::count(inputs, identity, identity_of) > 0) refuse_to_replace_input(output);
  if (!overwrite) refuse_to_replace(output, option);
}

OverwriteGuard::OverwriteGuard(const Job& job, const Inputs& inputs)
    : job_(job), inputs_(inputs), may_replace_(job.options.overwrite) {
  if (job_.options.trace.empty()) return;
  check(job_.options.trace);
  trace_ = fs::weakly_canonical(fs::absolute(job_.options.trace));
}

void OverwriteGuard::check(const std::string& output) {
  if (!exists_but_is_no_input(output) || may_replace_) return;
  std::string advice;
  if (can_skip_) {
    advice = fmt::format(", or {} to make only what is missing", job_.spell("skip_existing=True"));
  }
  if (can_resume_) {
    advice = fmt::format(", or {} to go on with the unfinished run", job_.spell("resume=True"));
  }
  refuse_to_replace(output, job_.spell("overwrite=True"), advice);
}

void OverwriteGuard::check_own(const std::string& output) { exists_but_is_no_input(output); }

bool OverwriteGuard::exists_but_is_no_input(const std::string& output) {
  if (!trace_.empty() && fs::weakly_canonical(fs::absolute(output)) == trace_) {
    fail<UsageError>("{}: it is both an output and the trace", output);
  }
  const auto identity = identity_of(output);
  if (!identity) return false;
  if (known_.empty()) learn_inputs();
  if (std::ranges::binary_search(known_, *identity)) refuse_to_replace_input(output);
  return true;
}

/// The inputs of other shards count too.
void OverwriteGuard::learn_inputs() {
  std::string last;
  const auto learn = [&](const std::string& path) {
    if (path == std::exchange(last, path)) return;
    if (const auto identity = identity_of(path)) known_.push_back(*identity);
  };
  for (int64_t index = 0; index < inputs_.size(); ++index) {
    InterruptScope::poll();
    learn(inputs_.holder(index));
  }
  for (const std::string& argument : job_.inputs) {
    learn(argument.starts_with('@') ? argument.substr(1) : argument);
  }
  std::ranges::for_each(job_.options.protected_files, learn);
  known_.emplace_back();  // With this entry, the inputs are learnt once even if all are missing.
  std::ranges::sort(known_);
}

}  // namespace pixlane::detail
