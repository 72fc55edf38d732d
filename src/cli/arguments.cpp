// The command line's grammar. Each operator's subcommand and options come from its field list.
#include <CLI/CLI.hpp>
#include <algorithm>
#include <charconv>
#include <iostream>
#include <map>

#include "cli/request.h"
#include "cli/values.h"
#include "core/budget.h"
#include "core/fail.h"
#include "core/text.h"
#include "core/threads.h"
#include "device/registry.h"
#include "io/codec.h"
#include "io/shard.h"
#include "pipeline/presets.h"
#include "pipeline/task.h"

namespace pixlane::cli {

using namespace detail;

namespace {

namespace fs = std::filesystem;

constexpr const char* kExamples = R"(Examples:
  pixlane run imagenet-eval photos/ -o tensors.npy
  pixlane run recipe.json photos/ -o resized/
  pixlane resize in.jpg -o out.png --size 256 --filter lanczos
  pixlane run recipe.json huge.tif -o out.tif --memory 512M
  pixlane run imagenet-eval shards/ -o part-3.npy --shard 3/16 --resume
  pixlane sharpness photos/
  pixlane check photos/
  pixlane devices --check

`pixlane COMMAND --help` lists a command's options.
Exit status: 0 done, 1 an input or the run failed, 2 wrong usage.)";

constexpr const char* kOutputHelp =
    "x.npy: one array in input order, with the index x.jsonl. x.png, x.tif and so on: one "
    "image. "
    "A folder: a file for each input, in the same tree.";

/// Adds each of an operator's parameters as an option that sets it in `step`.
void add_parameters(CLI::App& app, Step& step, const std::string& group, bool show_defaults) {
  for (const Parameter& parameter : operator_of(step).parameters) {
    if (parameter.use == Use::kStepOnly) continue;
    const std::string name = dashed(parameter.name);
    std::string doc(parameter.doc);
    if (parameter.use != Use::kRequired && show_defaults) {
      doc += fmt::format(" Default: {}.", as_typed(parameter.get(step)));
    }
    CLI::Option* option = nullptr;
    if (parameter.kind == Kind::kBool) {
      option = app.add_flag_callback("--" + name, [&] { parameter.set(step, {true}); }, doc);
      app.add_flag_callback(
             "--no-" + name, [&] { parameter.set(step, {false}); }, "Do not.")
          ->group(group);
    } else {
      option = app.add_option_function<std::string>(
          "--" + name,
          [&](const std::string& text) { parameter.set(step, parse_value(text, parameter.kind)); },
          doc);
      option->type_name(placeholder(parameter))->required(parameter.use == Use::kRequired);
    }
    option->group(group);
  }
}

/// CLI11 would take -1 for an unsigned number, and 010 for 8.
template <class Target, class Number = Target>
CLI::Option* add_number(CLI::App& app, const std::string& name, Target& target, Number least,
                        const std::string& doc) {
  const auto set = [&target, name, least](const std::string& text) {
    Number number{};
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
    if (error != std::errc() || end != text.data() + text.size() || number < least) {
      fail("{} is {}; it must be a {}number, {} or more", name, quote(text),
           std::is_integral_v<Number> ? "whole " : "", least);
    }
    target = number;
  };
  return app.add_option_function<std::string>(name, set, doc)->type_name("N");
}

template <class Target>
CLI::Option* add_choice(CLI::App& app, const std::string& name, Target& target,
                        const std::vector<std::pair<std::string_view, Target>>& choices,
                        const std::string& doc) {
  Parameter listed{};
  listed.kind = Kind::kChoice;
  for (const auto& choice : choices) listed.choices.push_back(choice.first);
  const auto set = [&target, name, choices, words = listed.choices](const std::string& text) {
    const auto found = std::ranges::find(words, lower_case(text));
    if (found == words.end()) fail("{} is {}; {}", name, quote(text), suggest(text, words));
    target = choices[found - words.begin()].second;
  };
  return app.add_option_function<std::string>(name, set, doc)->type_name(placeholder(listed));
}

void add_shard_option(CLI::App& app, Part& part) {
  const auto set = [&part](const std::string& text) {
    const size_t slash = text.find('/');
    const auto index = parse_whole_text<int64_t>(trim(std::string_view(text).substr(0, slash)));
    const auto count = parse_whole_text<int64_t>(trim(std::string_view(text).substr(slash + 1)));
    if (slash == std::string::npos || !index || !count || *count < 1) {
      fail("--shard is {}; it must be I/N, such as 0/4 for the first of 4 parts", quote(text));
    }
    if (*index < 0 || *index >= *count) {
      fail("--shard is {}; parts are counted from 0, so it must be from 0/{} to {}/{}", quote(text),
           *count, *count - 1, *count);
    }
    part = {*index, *count, true};
  };
  app.add_option_function<std::string>("--shard", set,
                                       "Take only part I of N of the inputs, counting from 0.")
      ->type_name("I/N");
}

void add_common_options(CLI::App& app, Request& request) {
  app.add_option("inputs", request.inputs,
                 "Image files, folders (searched recursively, in sorted order), .tar shards and "
                 "@list files.")
      ->type_name("")
      ->required();
  app.option_defaults()->group("Output");
  app.add_option("-o,--output", request.output, kOutputHelp)->type_name("PATH")->required();
  add_choice<std::string>(app, "--format", request.format,
                          {{"jpg", ".jpg"},
                           {"jpeg", ".jpeg"},
                           {"png", ".png"},
                           {"webp", ".webp"},
                           {"tif", ".tif"},
                           {"tiff", ".tiff"},
                           {"bmp", ".bmp"},
                           {"pnm", ".pnm"},
                           {"pbm", ".pbm"},
                           {"pgm", ".pgm"},
                           {"ppm", ".ppm"},
                           {"npy", ".npy"}},
                          "For a folder. Default: each input's extension, or npy for tensors.");
  add_number(app, "--quality", request.write.quality, 1,
             "1 to 100. Default: 95 for JPEG, and lossless for WebP.");
  add_number(app, "--dpi", request.write.dpi, 1.0, "The resolution to record in image files.");
  app.add_flag("--overwrite", request.overwrite, "Replace existing outputs, but never an input.");
  app.option_defaults()->group("Running");
  add_choice(app, "--on-error", request.on_error,
             {{"raise", OnError::kRaise}, {"skip", OnError::kSkip}, {"mark", OnError::kMark}},
             "For a bad input: stop (the default), leave it out, or keep its row as zeros.");
  add_shard_option(app, request.part);
  app.add_flag("--resume", request.resume,
               "Go on from where the same command stopped, or start if it has not run.");
  add_number(app, "--threads", request.pipeline.threads, 0, "Default: every processor allowed.");
  app.add_option_function<std::string>(
         "--memory",
         [&request](const std::string& text) {
           request.memory = parse_size(text).value_or(0);
           if (request.memory > 0) return;
           fail("--memory is {}; it must be a size with its unit, such as 512M or 1.5G",
                quote(text));
         },
         "Take no more than this, such as 512M or 2G. A TIFF of any size is streamed.")
      ->type_name("SIZE");
  add_number(app, "--seed", request.pipeline.seed, uint64_t{0}, "For random steps. Default: 0.");
  add_number(app, "--epoch", request.epoch, uint64_t{0}, "For random steps. Default: 0.");
  app.add_option("--device", request.pipeline.device, "cpu (the default), cuda[:n] or opencl[:n].")
      ->type_name("NAME");
  app.add_option("--trace", request.trace, "Write what ran when, for Perfetto or chrome://tracing.")
      ->type_name("FILE");
  app.add_flag("--json", request.json, "Print the summary as JSON.");
  app.add_flag("-q,--quiet", request.quiet, "Print nothing but errors.");
}

OutputKind kind_of(const std::string& output) {
  const fs::path path = output;
  std::error_code ignored;
  if (output.empty() || output == "-") fail("the output must be the name of a file or a folder");
  if (!path.has_extension() || fs::is_directory(path, ignored)) return OutputKind::kFolder;
  if (lower_case(path.extension().native()) == ".npy") return OutputKind::kArray;
  return OutputKind::kImage;
}

/// Whether an operator reads files as they are stored even when they must fit one array.
bool always_reads_native(const Step& step) {
  return is_measure(step) || std::holds_alternative<Lbp>(step);
}

class Parser {
 public:
  Parser() {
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
    add_shared(
        run,
        "Reading (default: as the recipe says, or else rgb, but native for a TIFF or a measure)");
    run.get_option("--output")->required(false);
    add_check_command();
    add_devices_command();
    for (const Operator& op : operators()) {
      if (op.role == Role::kSource) continue;
      CLI::App& command = add_command(dashed(op.name), op.summary, "Operators");
      add_parameters(command, steps_[&command] = op.defaults, "Parameters", true);
      add_shared(command, always_reads_native(op.defaults)
                              ? "Reading (default: oriented, and native)"
                              : "Reading (default: oriented, and native, but rgb for a folder, "
                                "shard or list into an array)");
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
  }

  std::optional<Command> parse(std::vector<std::string> arguments) {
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
    if (app_.got_subcommand("check")) {
      check_threads(check_.threads);
      return check_;
    }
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
    add_shard_option(command, check_.part);
    command.add_flag("--resume")->description("A check saves nothing, so it starts again.");
    add_number(command, "--threads", check_.threads, 0, "Default: every processor allowed.");
    add_number(command, "--max-pixels", check_.max_pixels, int64_t{1},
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

  std::vector<Step> recipe_steps() {
    std::error_code ignored;
    const bool is_preset = std::ranges::count(preset_names(), recipe_) > 0;
    if (!is_preset && fs::is_directory(recipe_, ignored)) {
      fail("{} is a folder; a recipe or a preset comes first", quote(recipe_));
    }
    if (is_preset || (!fs::exists(recipe_, ignored) && !fs::path(recipe_).has_extension())) {
      return preset_steps(recipe_);
    }
    if (has_image_extension(recipe_)) {
      fail("{} is an image; a recipe or a preset comes first", quote(recipe_));
    }
    request_.recipe_file = recipe_;
    return Pipeline::load(recipe_).steps();
  }

  /// An operator keeps depth and channels, unless a collection of images must fit one array.
  [[nodiscard]] Decode operator_decode(const Step& step) const {
    const bool collection = std::ranges::any_of(request_.inputs, [](const std::string& input) {
      std::error_code ignored;
      return input.starts_with('@') || is_shard(input) || fs::is_directory(input, ignored) ||
             (!fs::exists(input, ignored) && !expand_range(input).empty());
    });
    const bool must_agree =
        collection && request_.kind == OutputKind::kArray && !always_reads_native(step);
    return {.mode = must_agree ? Mode::kRgb : Mode::kNative};
  }

  void complete(const CLI::App& command) {
    request_.kind =
        command.count("--output") == 0 ? OutputKind::kRanking : kind_of(request_.output);
    check_write_options(request_.write);
    if (!request_.format.empty() && request_.kind != OutputKind::kFolder) {
      fail("--format is for a folder; a file's format comes from its extension");
    }
    std::vector<Step>& steps = request_.steps;
    steps = steps_.contains(&command)
                ? std::vector<Step>{operator_decode(steps_[&command]), steps_[&command]}
                : recipe_steps();
    const bool has_decode = !steps.empty() && std::holds_alternative<Decode>(steps.front());
    if (!has_decode) {
      const bool measures = !steps.empty() && is_measure(steps.back());
      steps.insert(steps.begin(), Decode{.mode = measures ? Mode::kNative : Mode::kRgb});
    }
    for (const Parameter& parameter : operator_of(decode_).parameters) {
      if (parameter.use == Use::kStepOnly) continue;
      const std::string name = dashed(parameter.name);
      const bool negated = parameter.kind == Kind::kBool && command.count("--no-" + name) > 0;
      if (command.count("--" + name) == 0 && !negated) continue;
      parameter.set(steps.front(), parameter.get(decode_));
    }
    request_.tiff_steps = steps;
    if (!has_decode && command.count("--mode") == 0) {
      std::get<Decode>(request_.tiff_steps.front()).mode = Mode::kNative;
      // With no step at all, inks would be left as they are stored, and pass for RGBA.
      if (steps.size() == 1) request_.tiff_steps.emplace_back(Pad{});
    }
    if (request_.memory > 0 && !request_.pipeline.device.empty() &&
        request_.pipeline.device != "cpu") {
      fail("--memory runs on the CPU, as a driver's memory cannot be bounded; leave out --device");
    }
    const Pipeline valid(steps, request_.pipeline);

    check_kind();
  }

  /// Results that are not images go to .npy files.
  void check_kind() {
    const Step& last = request_.steps.back();
    if (request_.kind == OutputKind::kRanking) {
      const auto* const sharpness = std::get_if<Sharpness>(&last);
      if (sharpness == nullptr) fail("--output is required, unless the last step is sharpness");
      if (sharpness->grid) fail("a grid gives a map of scores; add -o maps.npy");
      return;
    }
    const bool are_images = !is_measure(last) && tensor_step(request_.steps) == nullptr;
    if (request_.kind == OutputKind::kImage && !has_writable_extension(request_.output)) {
      fail("the output {} must end in {}, or in / for a folder", quote(request_.output),
           are_images ? writable_extensions() : ".npy");
    }
    if (are_images) {
      if (request_.makes_codes()) check_lossless();
      return;
    }
    if (request_.kind == OutputKind::kFolder && request_.format.empty()) request_.format = ".npy";
    if (request_.kind != OutputKind::kArray && request_.format != ".npy") {
      fail("the results are {}, which an image file cannot hold; write a .npy file",
           is_measure(last) ? "measures" : "tensors");
    }
  }

  void check_lossless() const {
    const fs::path name =
        request_.kind == OutputKind::kImage ? request_.output : "x" + request_.format;
    if (is_named_for(name, kJpeg) || (is_named_for(name, kWebp) && request_.write.quality)) {
      fail("the results are codes, which a lossy format would change; write PNG, TIFF or .npy");
    }
  }

  CLI::App app_{"Turn image files into tensors and images, fast and bit-exact.", "pixlane"};
  Request request_;
  DevicesRequest devices_;
  CheckRequest check_;
  std::string recipe_;
  Step decode_ = Decode{};  // Only the fields that were given are used.
  std::map<const CLI::App*, Step> steps_;
};

}  // namespace

std::optional<Command> parse_arguments(std::vector<std::string> arguments) {
  try {
    return Parser().parse(std::move(arguments));
  } catch (const InvalidArgument& error) {
    throw UsageError(error.what());
  }
}

}  // namespace pixlane::cli
