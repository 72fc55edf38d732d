#include "cli/scan.h"

#include "cli/console.h"
#include "cli/output.h"
#include "codecs/npy.h"
#include "core/fail.h"
#include "core/views.h"

namespace pixlane::cli {

using namespace detail;

bool scans_a_vector(const Request& request) {
  if (request.steps.size() != 2 || !(request.steps.back().get_if<Scan>() != nullptr)) {
    return false;
  }
  if (!request.heads.empty()) return true;
  std::error_code ignored;
  return request.inputs.size() == 1 &&
         std::filesystem::is_regular_file(request.inputs.front(), ignored) &&
         is_other_array(InputFile(request.inputs.front()).head(kNpyHeaderBytes * 32));
}

void scan_vector(const Request& request) {
  if (request.inputs.size() != 1 || request.kind != OutputKind::kArray) {
    fail<UsageError>("a scan of a vector takes one .npy file and writes another");
  }
  if (request.memory > 0 || !request.trace.empty() || request.part.count > 1 || request.resume) {
    fail<UsageError>(
        "--memory, --trace, --shard and --resume are for images, not for a scan of a vector");
  }
  const Progress progress(1, true);
  const std::string& input = request.inputs.front();
  const Inputs inputs(request.inputs, {});
  OverwriteGuard(request, inputs).check(request.output);
  set_threads(request.pipeline.threads > 0 ? request.pipeline.threads : get_threads());
  const Image values = read_vector(input);
  const Scan& op = (*request.steps.back().get_if<Scan>());
  const std::string& device = request.pipeline.device;
  const Image sums = request.heads.empty() ? scan(values, op, device)
                                           : scan(values, read_flags(request.heads), op, device);
  write_array(request.output, sums.shape(), sums.data());

  if (request.json) {
    print_summary(fmt::format(
        R"({{"output": {}, "done": 1, "failed": 0, "seconds": {:.3f}, "shape": [{}], "dtype": "{}", "errors": []}})"
        "\n",
        json_string(request.output), progress.seconds(), sums.shape().width,
        word(sums.shape().dtype)));
  } else if (!request.quiet) {
    print_summary(fmt::format("{}: {} in {:.2f} s\n", request.output, describe(sums.shape()),
                              progress.seconds()));
  }
}

}  // namespace pixlane::cli
