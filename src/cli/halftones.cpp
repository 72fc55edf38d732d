// `pixlane step-wedge` and `pixlane halftone-quality`.
#include <fmt/format.h>

#include "cli/commands.h"
#include "cli/console.h"
#include "codecs/packing.h"
#include "jobs/outputs/output.h"
#include "pipeline/halftone/quality.h"
#include "pipeline/halftone/step_wedge.h"

namespace pixlane::cli {

using namespace detail;
namespace fs = std::filesystem;

bool execute(const WedgeRequest& request) {
  const RunRequest& run = request.run;
  const RunOptions& options = run.options;
  std::vector<fs::path> files{run.output};
  if (is_raw(run.output)) files.push_back(description_path(run.output));
  for (const fs::path& file : files) {
    check_replacing(file, options.overwrite, "--overwrite", options.protected_files);
  }
  const Image chart =
      draw_step_wedge(request.patches, options.write.dpi.value_or(WedgeRequest::kUsualDpi));
  const Image dots = Pipeline(run.steps)(chart.view());
  write(with_folders(run.output), dots, options.write);
  if (is_raw(run.output)) write_description(run.output, dots.shape(), options.write);

  // Nothing replaces a form that has been filled in.
  const fs::path form = files.emplace_back(fs::path(run.output).replace_extension(".csv"));
  const bool has_form = fs::exists(form) && !(fs::is_regular_file(form) &&
                                              is_blank_form(as_text(InputFile(form).head(4096))));
  if (!has_form) write_file(form, as_bytes(step_wedge_form(request.patches)));
  std::ranges::for_each(files, sync_file);
  if (run.quiet) return false;
  print(fmt::format(
      "{}: {} patches. Print it unscaled, enter what you measure in {}{}, and give that file as "
      "--tone.\n",
      printable(run.output), request.patches, printable(form.native()),
      has_form ? " (unchanged, as it is not blank)" : ""));
  return false;
}

bool execute(const QualityRequest& request) {
  const auto [mssim, tone_psnr] = halftone_quality(
      read_paper_gray(request.image), read_paper_gray(request.halftone), request.device);
  if (request.json) {
    print_json({{"mssim", mssim}, {"tone_psnr", tone_psnr}});
  } else {
    print(fmt::format("MSSIM {:.4f}, tone PSNR {:.2f} dB\n", mssim, tone_psnr));
  }
  return false;
}

}  // namespace pixlane::cli
