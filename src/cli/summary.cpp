#include "cli/summary.h"

#include <fmt/core.h>

#include "cli/console.h"
#include "core/views.h"

namespace pixlane::cli {

using namespace detail;

namespace {

std::string json_summary(std::string_view first, const Tally& tally, std::string_view more) {
  return fmt::format(R"({{{}, "done": {}, "failed": {}, "seconds": {:.3f}{}, "errors": [{}]}})",
                     first, tally.taken - tally.failed, tally.failed, tally.seconds, more,
                     tally.json_errors) +
         '\n';
}

}  // namespace

std::string summary(const Request& request, const Inputs& inputs, const Tally& tally) {
  const std::optional<Shape>& row = tally.row_shape;
  if (request.json) {
    std::string more = request.resume ? fmt::format(R"(, "resumed": {})", tally.resumed) : "";
    if (row) {
      more += fmt::format(R"(, "shape": [{}], "dtype": "{}")", describe_axes(*row, tally.rows),
                          word(row->dtype));
    }
    return json_summary("\"output\": " + json_string(request.output), tally,
                        more + inputs.json_of_part());
  }
  const int64_t done = tally.taken - tally.failed;
  std::string text = fmt::format("{}: {} image{} in {:.2f} s", request.output, done,
                                 done == 1 ? "" : "s", tally.seconds);
  if (tally.failed > 0) text += fmt::format(", {} failed", tally.failed);
  if (tally.resumed > 0) text += fmt::format(", resumed after {}", tally.resumed);
  if (row) text += fmt::format("; {} {}", axes_tuple(*row, tally.rows), word(row->dtype));
  return text + '\n';
}

std::string summary(const Request& request, const Inputs& inputs, const Tally& tally,
                    const Ranking& ranking) {
  return request.json ? json_summary("\"ranking\": " + ranking.json(), tally, inputs.json_of_part())
                      : ranking.text();
}

}  // namespace pixlane::cli
