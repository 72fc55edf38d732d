// The options that commands share. They are inline, because each file that includes CLI11
// is slow to compile.
#pragma once

#include <CLI/CLI.hpp>
#include <algorithm>
#include <charconv>

#include "cli/commands.h"
#include "cli/values.h"
#include "core/budget.h"
#include "core/fail.h"
#include "core/text.h"

namespace pixlane::cli {

using namespace detail;

inline constexpr const char* kOutputHelp =
    "x.npy: one array in input order, with the index x.jsonl. x.png, x.tif and so on: one "
    "image. "
    "A folder: a file for each input, in the same tree.";

/// Whether the option of that name which every command has sets it too.
inline bool is_common(const Parameter& parameter) {
  return parameter.name == "dpi" || parameter.name == "seed";
}

/// Adds each of an operator's parameters as an option that sets it in `step`.
inline void add_parameters(CLI::App& app, Step& step, const std::string& group,
                           bool show_defaults) {
  for (const Parameter& parameter : operator_of(step).parameters) {
    if (parameter.use == Use::kStepOnly || is_common(parameter)) continue;
    const std::string name = dashed(parameter.name);
    // A thumbnail has a `colour` of its own, which takes the place of the reading's.
    if (app.get_option_no_throw("--" + name) != nullptr) continue;
    std::string doc(parameter.doc);
    if (parameter.use != Use::kRequired && show_defaults) {
      doc += fmt::format(" Default: {}.", as_typed(parameter.get(step)));
    }
    CLI::Option* option = nullptr;
    if (parameter.kind == Kind::kBool || parameter.kind == Kind::kOptionalBool) {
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
    const auto found = std::ranges::find(words, dashed(lower_case(text)), dashed);
    if (found == words.end()) fail("{} is {}; {}", name, quote(text), suggest(text, words));
    target = choices[found - words.begin()].second;
  };
  return app.add_option_function<std::string>(name, set, doc)->type_name(placeholder(listed));
}

inline void add_shard_option(CLI::App& app, std::optional<Shard>& part) {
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
    part = {*index, *count};
  };
  app.add_option_function<std::string>("--shard", set,
                                       "Take only part I of N of the inputs, counting from 0.")
      ->type_name("I/N");
}

inline void add_file_options(CLI::App& app, RunRequest& request) {
  add_number(app, "--dpi", request.options.write.dpi, 1.0,
             "Dots to the inch: for lengths and screens, and to record in image files.");
  app.add_flag("--overwrite", request.options.overwrite,
               "Replace existing outputs, but never an input.");
}

template <class Enum, class Target>
void add_words(CLI::App& app, const std::string& name, Target& target, const std::string& doc) {
  std::vector<std::pair<std::string_view, Target>> choices;
  choices.reserve(kWords<Enum>.size());
  for (const std::string_view text : kWords<Enum>) {
    choices.emplace_back(text, static_cast<Enum>(choices.size()));
  }
  add_choice(app, name, target, choices, doc)->group("Output");
}

inline void add_encoder_options(CLI::App& app, RunOptions& options) {
  WriteOptions& write = options.write;
  add_number(app, "--quality", write.quality, 1,
             "1 to 100. Default: 95 for JPEG. WebP is lossless, but a thumbnail has 85.");
  add_words<Subsampling>(app, "--subsampling", write.subsampling, "For JPEG. Default: 4:2:0.");
  app.add_flag("--progressive", write.progressive, "For JPEG.");
  add_words<Compression>(app, "--compression", write.compression,
                         "For TIFF. Default: group4 for black and white, and otherwise deflate.");
  add_number(app, "--tile", write.tile, int64_t{16},
             "For TIFF: the side of its tiles. Default: strips.");
  add_number(app, "--level", write.level, 0,
             "For PNG and deflate: from 0, the quickest, to 9, the smallest.");
  add_words<KeptMetadata>(app, "--metadata", options.metadata,
                          "What is copied. colour, the default, is the profile, resolution and "
                          "geo-reference. all adds EXIF and XMP, which may hold a location.");
}

inline void add_bit_options(CLI::App& app, WriteOptions& options) {
  add_words<Polarity>(app, "--polarity", options.polarity,
                      "For .raw or .bin, and a TIFF of black and white. Default: black_is_one, but "
                      "white_is_one for a threshold's TIFF.");
  add_words<BitOrder>(app, "--bit-order", options.bit_order,
                      "For the same: where in a byte its leftmost pixel is. Default: msb_first.");
}

inline void add_common_options(CLI::App& app, RunRequest& request) {
  app.add_option("inputs", request.inputs,
                 "Image files, folders (searched recursively, in sorted order), .tar shards and "
                 "@list files.")
      ->type_name("")
      ->required();
  app.option_defaults()->group("Output");
  app.add_option("-o,--output", request.output, kOutputHelp)->type_name("PATH")->required();
  add_choice<std::string>(app, "--format", request.options.format,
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
                           {"npy", ".npy"},
                           {"raw", ".raw"},
                           {"bin", ".bin"}},
                          "For a folder. Default: each input's extension, or npy for tensors.");
  add_encoder_options(app, request.options);
  add_file_options(app, request);
  app.add_flag("--skip-existing", request.options.skip_existing,
               "Leave the results that exist, and make only the others.");
  app.option_defaults()->group("Running");
  add_choice(app, "--on-error", request.options.on_error,
             {{"raise", OnError::kRaise}, {"skip", OnError::kSkip}, {"mark", OnError::kMark}},
             "For a bad input: stop (the default), leave it out, or keep its row as zeros.");
  add_shard_option(app, request.options.job.shard);
  app.add_flag("--resume", request.options.resume,
               "Go on from where the same command stopped, or start if it has not run.");
  add_number(app, "--threads", request.pipeline.threads, 0, "Default: every processor allowed.");
  app.add_option_function<std::string>(
         "--memory",
         [&request](const std::string& text) {
           request.options.memory = parse_size(text).value_or(0);
           if (request.options.memory > 0) return;
           fail("--memory is {}; it must be a size with its unit, such as 512M or 1.5G",
                quote(text));
         },
         "Take no more than this, such as 512M or 2G. A TIFF of any size is streamed.")
      ->type_name("SIZE");
  add_number(app, "--seed", request.pipeline.seed, uint64_t{0}, "For what is random. Default: 0.");
  add_number(app, "--epoch", request.options.epoch, uint64_t{0}, "For random steps. Default: 0.");
  app.add_option("--device", request.pipeline.device, "cpu (the default), cuda[:n] or opencl[:n].")
      ->type_name("NAME");
  app.add_option("--trace", request.options.trace,
                 "Write what ran when, for Perfetto or chrome://tracing.")
      ->type_name("FILE");
  app.add_flag("--json", request.json, "Print the summary as JSON.");
  app.add_flag("-q,--quiet", request.quiet, "Print nothing but errors.");
}

}  // namespace pixlane::cli
