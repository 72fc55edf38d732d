// `pixlane scan` of a .npy file of one axis.
#include "cli/commands.h"
#include "cli/console.h"
#include "codecs/npy.h"
#include "core/clock.h"
#include "core/fail.h"
#include "jobs/outputs/output.h"
#include "pixlane/runtime.h"

namespace pixlane::cli {

using namespace detail;

bool scans_a_vector(const RunRequest& request) {
  if (request.steps.empty() ||
      request.steps.size() != (request.steps.front().get_if<Decode>() != nullptr ? 2 : 1) ||
      request.steps.back().get_if<Scan>() == nullptr) {
    return false;
  }
  if (!request.heads.empty()) return true;
  std::error_code ignored;
  return request.inputs.size() == 1 &&
         std::filesystem::is_regular_file(request.inputs.front(), ignored) &&
         is_other_array(InputFile(request.inputs.front()).head(kNpyHeaderBytes * 32));
}

void scan_vector(const RunRequest& request) {
  const RunOptions& options = request.options;
  if (request.inputs.size() != 1 || kind_of(request.output) != OutputKind::kArray) {
    fail<UsageError>("a scan of a vector takes one .npy file and writes another");
  }
  if (options.memory > 0 || !options.trace.empty() || options.resume ||
      options.job.shard.value_or(Shard{}).count > 1) {
    fail<UsageError>(
        "--memory, --trace, --shard and --resume are for images, not for a scan of a vector");
  }
  const auto start = std::chrono::steady_clock::now();
  std::vector<std::string> read = options.protected_files;
  read.insert(read.end(), {request.inputs.front(), request.heads});
  check_replacing(request.output, options.overwrite, "--overwrite", read);
  if (request.pipeline.threads > 0) set_threads(request.pipeline.threads);
  const Image values = read_vector(request.inputs.front());
  const Scan& op = *request.steps.back().get_if<Scan>();
  const std::string& device = request.pipeline.device;
  const Image sums = request.heads.empty() ? scan(values, op, device)
                                           : scan(values, read_flags(request.heads), op, device);
  write_array(request.output, sums.shape(), sums.data());
  sync_file(request.output);
  const double taken = detail::seconds_since(start);
  if (request.json) {
    print_json({{"output", request.output},
                {"done", 1},
                {"failed", 0},
                {"seconds", seconds_value(taken)},
                {"shape", list_value(axes_of(sums.shape()))},
                {"dtype", word(sums.shape().dtype)},
                {"errors", Value::List()}});
  } else if (!request.quiet) {
    print(fmt::format("{}: {} in {:.2f} s\n", printable(request.output), describe(sums.shape()),
                      taken));
  }
}

}  // namespace pixlane::cli
