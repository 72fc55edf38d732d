#include "command/options.h"

#include <CLI/CLI.hpp>

#include "core/fail.h"
#include "core/text.h"
#include "pixlane/runtime.h"

namespace pixlane::sim {

using namespace detail;

namespace {

constexpr const char* kFooter = R"(Examples:
  pixlane-sim recipe.json photo.jpg --machine mlu370 --sweep --trace run.json -o result.npy
  pixlane-sim imagenet-eval photo.jpg --tile 16x224 --buffers 1 --set clusters=2
  pixlane-sim --program h264 photo.jpg --set array.links=mesh

The counts hold for the model alone, and say nothing of real cards.
Exit status: 0 done, 1 a fault or a failure, 2 wrong usage.)";

std::array<int64_t, 2> tile_of(std::string_view text) {
  const size_t cross = text.find_first_of("xX,");
  const auto rows = parse_whole_text<int64_t>(text.substr(0, cross));
  const auto columns = parse_whole_text<int64_t>(text.substr(cross + 1));
  if (!rows || !columns || *rows < 1 || *columns < 1) {
    fail("--tile is {}; it must be rows and columns, such as 32x256", quote(text));
  }
  return {*rows, *columns};
}

}  // namespace

std::optional<Options> parse_options(int count, const char* const* words) {
  Options options;
  std::vector<std::string> files;
  CLI::App app("Simulate a recipe on a many-core NPU, or a program on a reconfigurable array.",
               "pixlane-sim");
  app.footer(kFooter)->set_version_flag("--version", fmt::format("pixlane-sim {}", version()));
  app.add_option("files", files,
                 "A recipe or a preset, and a picture. With --program, its pictures.")
      ->type_name("")
      ->required();
  app.add_option("--program", options.program,
                 "For the array: a file, or gray, conv3x3, sad or h264.");
  app.add_option("--machine", options.machine,
                 "A JSON file, mlu370 or remap. Default: mlu370, but remap for a program.");
  app.add_option("--set", options.changes, "Change one field of the machine. It may be repeated.")
      ->type_name("FIELD=VALUE")
      ->allow_extra_args(false);
  app.add_option_function<std::string>(
         "--tile", [&](const std::string& text) { options.choices.tile = tile_of(text); },
         "Of the result. Default: one that fits.")
      ->type_name("HxW");
  app.add_option_function<int>(
         "--buffers", [&](int buffers) { options.choices.buffers = buffers; },
         "1, or 2 (the default).")
      ->check(CLI::Range(1, 2));
  CLI::Option* const staged = app.add_flag_callback(
      "--staged", [&] { options.choices.is_staged = true; }, "Go through the cluster's memory.");
  app.add_flag_callback(
         "--direct", [&] { options.choices.is_staged = false; }, "Do not (the default).")
      ->excludes(staged);
  app.add_flag("--sweep", options.sweeps, "Search over those of the above that are not given.");
  app.add_option("--seed", options.seed, "For random steps.")->check(CLI::NonNegativeNumber);
  app.add_option("-o,--output", options.output, "The result, as .npy or an image file.")
      ->type_name("FILE");
  app.add_option("--trace", options.trace, "What ran when, for Perfetto or chrome://tracing.")
      ->type_name("FILE");
  app.add_flag("--overwrite", options.overwrite, "Replace existing outputs, but never an input.");
  app.add_flag("--json", options.json, "Print JSON.");
  try {
    app.parse(count, words);
  } catch (const CLI::Success& done) {
    app.exit(done);
    return std::nullopt;
  } catch (const CLI::ParseError& error) {
    fail("{}; see --help", error.what());
  }
  if (options.program.empty()) {
    if (files.size() != 2) fail("give a recipe or a preset, and one picture; or --program");
    options.recipe = files.front();
  }
  options.pictures.assign(files.begin() + (options.program.empty() ? 1 : 0), files.end());
  if (options.machine.empty()) options.machine = options.program.empty() ? "mlu370" : "remap";
  return options;
}

}  // namespace pixlane::sim
