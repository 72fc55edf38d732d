// `pixlane info`, which prints what files' headers say.
#include "cli/commands.h"
#include "cli/console.h"
#include "core/fail.h"
#include "core/interrupt.h"
#include "pipeline/prepare.h"

namespace pixlane::cli {

using namespace detail;

namespace {

std::string line_of(const FileInfo& file) {
  std::string line = fmt::format(
      "{}, {}x{}, {}, {} channel{} of {} bit{}", file.format, file.height, file.width, file.colour,
      file.channels, file.channels == 1 ? "" : "s", file.depth, file.depth == 1 ? "" : "s");
  if (file.alpha && file.colour != "rgba" && file.colour != "gray+alpha") line += ", with alpha";
  if (file.pages > 1) line += fmt::format(", {} pages", file.pages);
  if (file.orientation > 1) line += fmt::format(", orientation {}", file.orientation);
  return line;
}

Value::Object members_of(const std::string& key, const FileInfo& file) {
  return {{"key", key},
          {"format", file.format},
          {"height", file.height},
          {"width", file.width},
          {"channels", file.channels},
          {"depth", file.depth},
          {"colour", file.colour},
          {"orientation", file.orientation},
          {"alpha", file.alpha},
          {"pages", file.pages}};
}

}  // namespace

bool execute(const InfoRequest& request) {
  const Inputs inputs(request.inputs, std::nullopt);
  JobReport report;
  const JobOptions options{.on_warning = print_error};
  Reporter(options, report).note_inputs(inputs, request.inputs.front());
  bool has_failed = false;
  for (int64_t index = 0; index < inputs.size(); ++index) {
    InterruptScope::poll();
    const std::string key = inputs.key(index);
    try {
      const FileInfo file = describe_file(inputs.file(index));
      request.json ? print_json(members_of(key, file))
                   : print(fmt::format("{}: {}\n", printable(key), line_of(file)));
    } catch (const Error& error) {
      if (error.source() != key && !inputs.is_fault(index)) throw;
      print_error(error.what());
      if (request.json) print_json({{"key", key}, {"error", error.what()}});
      has_failed = true;
    }
  }
  return has_failed;
}

}  // namespace pixlane::cli
