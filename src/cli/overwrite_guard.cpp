#include "cli/overwrite_guard.h"

#include <sys/stat.h>

#include <algorithm>
#include <optional>

#include "core/fail.h"
#include "core/interrupt.h"

namespace pixlane::cli {

using namespace detail;

namespace {

namespace fs = std::filesystem;

std::optional<std::pair<dev_t, ino_t>> identity_of(const std::string& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) return std::nullopt;
  return std::pair{status.st_dev, status.st_ino};
}

[[noreturn]] void refuse_to_replace(std::string_view output, std::string_view more_advice = "") {
  fail<Error>("{}: it exists; add --overwrite to replace it{}", output, more_advice);
}

[[noreturn]] void refuse_to_replace_input(std::string_view output) {
  fail<Error>("{}: it is one of the inputs, and inputs are never replaced", output);
}

}  // namespace

void check_replacing(const std::string& output, bool overwrite,
                     std::span<const std::string> inputs) {
  const auto identity = identity_of(output);
  if (!identity) return;
  if (std::ranges::count(inputs, identity, identity_of) > 0) refuse_to_replace_input(output);
  if (!overwrite) refuse_to_replace(output);
}

OverwriteGuard::OverwriteGuard(const Request& request, const Inputs& inputs)
    : request_(request), inputs_(inputs), may_replace_(request.overwrite) {
  if (request_.trace.empty()) return;
  check(request_.trace);
  trace_ = fs::weakly_canonical(fs::absolute(request_.trace));
}

void OverwriteGuard::check(const std::string& output) {
  if (!exists_but_is_no_input(output) || may_replace_) return;
  refuse_to_replace(output, can_resume_ ? ", or --resume to go on with the unfinished run" : "");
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

/// Those of other shards count too.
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
  for (const std::string& argument : request_.inputs) {
    learn(argument.starts_with('@') ? argument.substr(1) : argument);
  }
  std::ranges::for_each(request_.documents, learn);
  learn(request_.heads);
  known_.emplace_back();  // No file's, so that this is done once even if every input is missing.
  std::ranges::sort(known_);
}

}  // namespace pixlane::cli
