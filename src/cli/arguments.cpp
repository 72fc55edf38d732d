// The command line's grammar. Each operator's subcommand and options come from its field list.
#include <algorithm>
#include <iostream>
#include <map>

#include "cli/options.h"
#include "cli/paths_options.h"
#include "codecs/codec.h"
#include "codecs/packing.h"
#include "core/fail.h"
#include "core/os/file.h"
#include "core/text.h"
#include "core/threads.h"
#include "datasets/shard.h"
#include "device/registry.h"
#include "jobs/job.h"
#include "pipeline/halftone/preview.h"
#include "pipeline/presets.h"
#include "pipeline/reading.h"
#include "pixlane/runtime.h"

namespace pixlane::cli {

using namespace detail;

namespace {

namespace fs = std::filesystem;

constexpr const char* kExamples = R"(Examples:
  pixlane run imagenet-eval photos/ -o tensors.npy
  pixlane run recipe.json photos/ -o resized/
  pixlane resize in.jpg -o out.png --size 256 --filter lanczos
  pixlane thumbnail photos/ -o small/ --size 256 --format webp
  pixlane convert stack.tif -o page.png --page 3
  pixlane run recipe.json huge.tif -o out.tif --memory 512M
  pixlane run imagenet-eval shards/ -o part-3.npy --shard 3/16 --resume
  pixlane sharpness photos/
  pixlane halftone in.jpg -o page.tif --method structure_aware --paper A4 --dpi 600
  pixlane paths lh.pial --from 0 --to 1394
  pixlane check photos/
  pixlane devices --check

`pixlane COMMAND --help` lists a command's options.
Exit status: 0 done, 1 an input or the run failed, 2 wrong usage.)";

constexpr const char* kReadsAsStored =
    "Reading (default: oriented, and native, but auto for a folder, shard or list into an array)";

/// These operators' commands have options besides their parameters.
constexpr auto kExtendedCommands = std::to_array<std::string_view>({"sharpness", "halftone"});

/// Returns the steps of a preset or of a file.
std::vector<Step> recipe_steps(const std::string& recipe) {
  std::error_code ignored;
  const bool is_preset = std::ranges::count(preset_names(), recipe) > 0;
  if (!is_preset && fs::is_directory(recipe, ignored)) {
    fail("{} is a folder; a recipe or a preset comes first", quote(recipe));
  }
  if (is_preset || (!fs::exists(recipe, ignored) && !fs::path(recipe).has_extension())) {
    return preset_steps(recipe);
  }
  if (has_image_extension(recipe)) {
    fail("{} is an image; a recipe or a preset comes first", quote(recipe));
  }
  return Pipeline::load(recipe).steps();
}

/// An operator's command is its function applied to a file, so it is given the stored channels. It
/// reads as a recipe does only if a collection of files must fit one array, or if that is the same.
bool reads_as_a_recipe(const RunRequest& request) {
  const auto is_collection = [](const std::string& input) {
    std::error_code ignored;
    return input.starts_with('@') || is_shard(input) || fs::is_directory(input, ignored) ||
           (!fs::exists(input, ignored) && !expand_range(input).empty());
  };
  return (traits_of(request.steps) & kReadsNative) != 0 ||
         (kind_of(request.output) == OutputKind::kArray &&
          std::ranges::any_of(request.inputs, is_collection));
}

class Parser {
 public:
  /// Adding every operator's options would take 10 ms, so only those that `arguments` name have
  /// any.
  explicit Parser(std::span<const std::string> arguments) {
    app_.footer(kExamples);
    app_.set_version_flag("--version", fmt::format("pixlane {}", version()));
    app_.get_formatter()->label("SUBCOMMAND", "COMMAND");
    app_.get_formatter()->column_width(28);
    app_.require_subcommand(1);
    CLI::App& run = add_command("run", "Run a recipe or a preset over many images.", "Commands");
    run.add_option("recipe", recipe_,
                   "A recipe file, or a preset: " + list_of(preset_names()) + ".")
        ->type_name("")
        ->required();
    add_shared(run, "Reading (default: as the recipe says, or else oriented, and auto)");
    run.get_option("--output")->required(false);
    add_shared(add_command("convert", "Write images in another format, or with other options.",
                           "Commands"),
               kReadsAsStored);
    CLI::App& info = add_command("info", "Say what files' headers hold.", "Commands");
    info.add_option("inputs", info_.inputs, "Image files, folders, .tar shards and @list files.")
        ->type_name("")
        ->required();
    info.add_flag("--json", info_.json, "Print a line of JSON for each file.");
    add_check_command();
    add_devices_command();
    add_paths_options(
        add_command("paths", "Find distances or a path on a mesh, or across an image.", "Commands"),
        paths_);
    for (const Operator& op : operators()) {
      if (op.role == Role::kSource || !op.serves_alone()) continue;
      CLI::App& command = add_command(dashed(op.name), op.summary, "Operators");
      const bool is_extended = std::ranges::count(kExtendedCommands, op.name) > 0;
      if (!is_extended && std::ranges::count(arguments, command.get_name(), dashed) == 0) continue;
      add_parameters(command, steps_[&command] = op.defaults, "Parameters", true);
      add_shared(command, (op.traits & kReadsNative) != 0 ? "Reading (default: oriented, and auto)"
                                                          : kReadsAsStored);
    }
    app_.get_subcommand("sharpness")
        ->get_option("--output")
        ->required(false)
        ->description(
            "x.npy, or a folder. Without it, the scores are printed, the sharpest first.");
    app_.get_subcommand("scan")
        ->add_option("--heads", request_.heads,
                     "For an input of one axis: a .npy file that is true where a segment starts.")
        ->type_name("FILE")
        ->group("Parameters");
    add_halftone_commands();
  }

  std::optional<Command> parse(std::vector<std::string> arguments) {
    const TextsRead documents(request_.options.protected_files);
    if (!arguments.empty() && arguments.front() == "help") {
      arguments.erase(arguments.begin());
      arguments.emplace_back("--help");
    }
    if (arguments.empty()) fail("a command is needed\n\n{}", trim(app_.help()));
    if (!arguments.front().starts_with('-')) check_names(arguments);
    std::ranges::reverse(arguments);
    try {
      app_.parse(arguments);
    } catch (const CLI::Success& done) {
      app_.exit(done);
      return std::nullopt;
    } catch (const CLI::ParseError& error) {
      if (!recipe_.empty() && request_.inputs.empty()) {
        fail("run takes a recipe or a preset, then inputs, but was given only {}", quote(recipe_));
      }
      const auto chosen = app_.get_subcommands();
      fail("{}; see `pixlane {}--help`", error.what(),
           chosen.empty() ? "" : chosen.front()->get_name() + " ");
    }
    if (app_.got_subcommand("devices")) {
      if (!devices_.device.empty()) find_device(devices_.device);
      return devices_;
    }
    if (app_.got_subcommand("info")) return info_;
    if (app_.got_subcommand("check")) {
      check_threads(check_.options.threads);
      return check_;
    }
    if (app_.got_subcommand("halftone-quality")) {
      if (!quality_.device.empty()) find_device(quality_.device);
      return quality_;
    }
    if (app_.got_subcommand("paths")) {
      check_threads(paths_.threads);
      if (!paths_.options.device.empty()) find_device(paths_.options.device);
      return paths_;
    }
    if (app_.got_subcommand("step-wedge")) return complete_wedge();
    complete(*app_.get_subcommands().front());
    return request_;
  }

 private:
  CLI::App& add_command(const std::string& name, std::string_view summary, const char* group) {
    CLI::App& command = *app_.add_subcommand(name, std::string(summary));
    command.group(group)->footer("")->require_subcommand(0, 0);
    command.set_version_flag("--version", fmt::format("pixlane {}", version()));
    return command;
  }

  void add_check_command() {
    CLI::App& command = add_command(
        "check", "Report damaged, misnamed, CMYK, 16-bit and rotated files.", "Commands");
    command
        .add_option("inputs", check_.inputs, "Image files, folders, .tar shards and @list files.")
        ->type_name("")
        ->required();
    add_shard_option(command, check_.options.job.shard);
    command.add_flag("--resume")->description("A check saves nothing, so it starts again.");
    add_number(command, "--threads", check_.options.threads, 0,
               "Default: every processor allowed.");
    add_number(command, "--max-pixels", check_.options.max_pixels, int64_t{1},
               "Report a file that declares more as unreadable.");
    command.add_flag("--json", check_.json, "Print JSON.");
    command.add_flag("-q,--quiet", check_.quiet, "Print only the damaged and unreadable files.");
  }

  void add_devices_command() {
    CLI::App& command =
        add_command("devices", "List the devices, and say why any are missing.", "Commands");
    command.add_flag("--check", devices_.check,
                     "Run every operator on each device, and compare its bytes with the CPU's.");
    command.add_option("--device", devices_.device, "Only this one.")->type_name("NAME");
    command.add_flag("--json", devices_.json, "Print JSON.");
  }

  void add_halftone_commands() {
    CLI::App& quality = add_command(
        "halftone-quality", "Say how much structure and tone a halftone has kept.", "Commands");
    quality.add_option("image", quality_.image, "The picture.")->type_name("")->required();
    quality.add_option("halftone", quality_.halftone, "Its dots, of the same size.")
        ->type_name("")
        ->required();
    quality.add_option("--device", quality_.device, "As for operators.")->type_name("NAME");
    quality.add_flag("--json", quality_.json, "Print JSON.");

    CLI::App& wedge = add_command(
        "step-wedge", "Make gray patches to print and measure, for --tone.", "Commands");
    add_number(wedge, "--patches", patches_, 2, "From black to white. Default: 17.");
    add_number(wedge, "--seed", request_.pipeline.seed, uint64_t{0}, "As for halftone.");
    add_parameters(wedge, steps_[&wedge] = Halftone{}, "Parameters", true);
    wedge.option_defaults()->group("Output");
    wedge
        .add_option("-o,--output", request_.output,
                    "An image file. A .csv to fill in goes beside it.")
        ->type_name("FILE")
        ->required();
    add_file_options(wedge, request_);
    wedge.add_flag("-q,--quiet", request_.quiet, "Print nothing but errors.");

    for (const char* name : {"halftone", "step-wedge"}) {
      add_parameters(*app_.get_subcommand(name), print_size_, "Size (default: unchanged)", false);
    }
    for (const char* name : {"halftone", "threshold", "step-wedge", "run"}) {
      add_bit_options(*app_.get_subcommand(name), request_.options.write);
    }
    for (const char* name : {"halftone", "run"}) {
      app_.get_subcommand(name)
          ->add_option("--preview", preview_,
                       "Also write what the eye would see of a halftone: a file, or a folder.")
          ->type_name("PATH")
          ->group("Output");
    }
  }

  /// An operator's own step, after a `PrintSize` if that was asked for.
  std::vector<Step> operator_steps(const CLI::App& command) {
    std::vector<Step> steps{steps_[&command]};
    if (print_size_ != Step(PrintSize{})) steps.insert(steps.begin(), print_size_);
    for (Step& step : steps) {
      if (auto* size = step.get_if<PrintSize>()) size->dpi = request_.options.write.dpi;
      if (auto* dots = step.get_if<Halftone>()) {
        dots->dpi = request_.options.write.dpi;
        dots->seed = static_cast<int64_t>(request_.pipeline.seed.value_or(0));
      }
    }
    return steps;
  }

  WedgeRequest complete_wedge() {
    if (patches_ > 256) fail("--patches is {}; it must be from 2 to 256", patches_);
    if (kind_of(request_.output) != OutputKind::kImage ||
        (!has_writable_extension(request_.output) && !is_raw(request_.output))) {
      fail("the output must be an image file, such as wedge.png");
    }
    request_.steps = Pipeline(operator_steps(*app_.get_subcommand("step-wedge"))).steps();
    WriteOptions& write = request_.options.write;
    write = with_annotation(write, request_.steps, "--dpi");
    if (!write.dpi && request_.steps.size() == 1) write.dpi = WedgeRequest::kUsualDpi;
    check_write_options(write);
    check_halftone_options(request_.output, write);
    return {request_, patches_};
  }

  void add_shared(CLI::App& command, const std::string& reading_group) {
    add_common_options(command, request_);
    add_parameters(command, decode_, reading_group, false);
  }

  /// Suggests a name for a mistyped command or option, and joins "--size 224 224" into one value.
  void check_names(std::vector<std::string>& arguments) {
    std::vector<std::string_view> names;
    const auto commands = app_.get_subcommands([](CLI::App* /*command*/) { return true; });
    names.reserve(commands.size());
    for (const CLI::App* command : commands) names.emplace_back(command->get_name());
    const auto found = std::ranges::find(names, dashed(arguments.front()));
    if (found == names.end()) {
      const std::string& typed = arguments.front();
      const bool is_recipe = typed.ends_with(".json") || !closest(typed, preset_names()).empty();
      fail("unknown command {}; {}", quote(typed),
           is_recipe ? "did you mean " + quote("run " + typed) + "?" : suggest(typed, names));
    }
    CLI::App& command = *commands[found - names.begin()];
    arguments.front() = command.get_name();

    std::vector<std::string> options;
    for (const CLI::Option* option : command.get_options()) {
      for (const std::string& name : option->get_lnames()) options.push_back("--" + name);
    }
    for (size_t i = 1; i < arguments.size() && arguments[i] != "--"; ++i) {
      if (!arguments[i].starts_with("--")) continue;
      if (arguments[i].starts_with("--lpi")) arguments[i].replace(0, 5, "--lines-per-inch");
      const std::string name = dashed(arguments[i].substr(0, arguments[i].find('=')));
      if (std::ranges::count(options, name) == 0) {
        const std::vector<std::string_view> known(options.begin(), options.end());
        fail("{} has no option {}; {}", command.get_name(), quote(name), suggest(name, known));
      }
      arguments[i].replace(0, name.size(), name);
      if (!takes_a_list(command, arguments[i])) continue;
      while (i + 2 < arguments.size() && is_number_or_pair(arguments[i + 2]) &&
             !fs::exists(arguments[i + 2])) {
        arguments[i + 1] += "," + arguments[i + 2];
        arguments.erase(arguments.begin() + static_cast<int64_t>(i) + 2);
      }
    }
  }

  [[nodiscard]] bool takes_a_list(const CLI::App& command, const std::string& option) const {
    const auto step = steps_.find(&command);
    return step != steps_.end() &&
           std::ranges::any_of(operator_of(step->second).parameters,
                               [&](const Parameter& parameter) {
                                 return option == "--" + dashed(parameter.name) &&
                                        cli::takes_a_list(parameter.kind);
                               });
  }

  void complete(const CLI::App& command) {
    if (command.count("--output") > 0 && request_.output.empty()) {
      fail("the output must be the name of a file or a folder");
    }
    std::vector<Step>& steps = request_.steps;
    const bool is_operator = steps_.contains(&command);
    if (is_operator) steps = operator_steps(command);
    if (command.get_name() == "run") steps = recipe_steps(recipe_);
    if (steps.empty() || steps.front().get_if<Decode>() == nullptr) {
      const bool is_native = command.get_name() != "run" && !reads_as_a_recipe(request_);
      steps.insert(steps.begin(), is_native ? Decode{Mode::kNative} : decode_of(steps));
    }
    for (const Parameter& parameter : operator_of(decode_).parameters) {
      const bool is_operators =
          is_operator && std::ranges::count(operator_of(steps.back()).parameters, parameter.name,
                                            &Parameter::name) > 0;
      if (parameter.use == Use::kStepOnly || is_operators) continue;
      const std::string name = dashed(parameter.name);
      const bool negated = parameter.kind == Kind::kBool && command.count("--no-" + name) > 0;
      if (command.count("--" + name) > 0 || negated) {
        parameter.set(steps.front(), parameter.get(decode_));
      }
    }
    const Pipeline valid(steps, request_.pipeline);
    if (!preview_.empty()) add_preview();
  }

  void add_preview() {
    const Halftone* dots = halftone_of(request_.steps);
    if (dots == nullptr) fail("--preview is for a halftone that is written to image files");
    const auto dpi = with_annotation(request_.options.write, request_.steps, "--dpi").dpi;
    request_.options.preview = {preview_, [tone = dots->tone, dpi](const ImageView& result) {
                                  return preview_of(result, tone, dpi);
                                }};
  }

  CLI::App app_{"Turn image files into tensors and images, fast and bit-exact.", "pixlane"};
  RunRequest request_;
  std::string preview_;
  DevicesRequest devices_;
  CheckRequest check_;
  InfoRequest info_;
  QualityRequest quality_;
  PathsRequest paths_;
  int patches_ = WedgeRequest{}.patches;
  Step print_size_ = PrintSize{};
  std::string recipe_;
  Step decode_ = Decode{};  // Only the fields that were given are used.
  std::map<const CLI::App*, Step> steps_;
};

}  // namespace

std::optional<Command> parse_arguments(std::vector<std::string> arguments) {
  try {
    return Parser(arguments).parse(arguments);
  } catch (const InvalidArgument& error) {
    throw UsageError(error.what());
  } catch (const OutOfMemory&) {
    throw;
  } catch (const LimitError& error) {
    throw UsageError(error.what());
  }
}

}  // namespace pixlane::cli
