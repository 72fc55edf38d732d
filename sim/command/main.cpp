// pixlane-sim: docs/simulator.md.
#include <algorithm>
#include <iostream>
#include <utility>

#include "codecs/codec.h"
#include "codecs/npy.h"
#include "command/options.h"
#include "command/report.h"
#include "core/fail.h"
#include "machines/presets.h"
#include "pixlane/pipeline.h"
#include "schedule/array_work.h"
#include "schedule/recipe_work.h"

namespace pixlane::sim {
namespace {

using namespace detail;
namespace fs = std::filesystem;

template <class Make>
auto naming(const std::string& subject, const Make& make) {
  try {
    return make();
  } catch (const Error&) {
    rethrow_about(subject);
  }
}

void check_outputs(const Options& options) {
  std::vector<fs::path> inputs = options.pictures;
  inputs.insert(inputs.end(), {options.recipe, options.program, options.machine});
  if (!options.output.empty()) naming(options.output, [&] { codec_for_name(options.output); });
  for (const std::string& output : {options.output, options.trace}) {
    std::error_code ignored;
    if (std::ranges::any_of(inputs, [&](const fs::path& input) {
          return fs::equivalent(input, output, ignored);
        })) {
      fail<Error>("{}: it is one of the inputs, and inputs are never replaced", output);
    }
    if (!options.overwrite && fs::exists(output, ignored)) {
      fail<Error>("{}: it exists; add --overwrite to replace it", output);
    }
  }
  if (options.output.empty() || options.trace.empty()) return;
  if (fs::weakly_canonical(fs::absolute(options.output)) ==
      fs::weakly_canonical(fs::absolute(options.trace))) {
    fail("{} is both the output and the trace", options.output);
  }
}

void compare(const Image& result, const Image& expected) {
  if (!same_values(result.shape(), expected.shape())) {
    fail<Error>("the result is {}, but Pixlane's is {}", describe(result.shape()),
                describe(expected.shape()));
  }
  const std::byte* const end = result.data() + result.shape().bytes();
  const std::byte* const wrong = std::mismatch(result.data(), end, expected.data()).first;
  if (wrong != end) {
    fail<Error>("the result differs from Pixlane's, first at byte {}", wrong - result.data());
  }
}

/// Tries one pixel, so that a long sweep is not wasted.
void check_format(const std::string& path, const Shape& shape) {
  if (path.empty() || is_named_for(path, kNpy)) return;
  const std::array<double, kKernelChannels> zeros{};
  naming(path, [&] {
    codec_for_name(path).encode({zeros.data(), {1, 1, shape.channels, shape.dtype}},
                                {detail::Channels::usual(shape.channels)}, {});
  });
}

std::string with_its_folder(const std::string& path) {
  if (const fs::path folder = fs::path(path).parent_path(); !folder.empty()) {
    fs::create_directories(folder);
  }
  return path;
}

void write_result(const std::string& path, const Image& result, const Shape& shape) {
  if (!is_named_for(path, kNpy)) {
    write(path, {result.data(), shape});
    return;
  }
  AtomicFile file(path);
  file.append(as_bytes(npy_header(shape)));
  file.append({result.data(), static_cast<size_t>(shape.bytes())});
  file.commit();
}

void run_work(const Options& options, const Machine& machine, const Work& work) {
  check_format(options.output, work.passes.back()->output);
  std::vector<PassReport> reports;
  Image image = work.input;
  Cycle now = 0;
  for (const auto& pass : work.passes) {
    // A tile that is given is not tried first, so that its fault has the true cycle.
    const Choices& choices = options.choices;
    std::vector<Trial> trials;
    Schedule schedule{0, 0, choices.buffers.value_or(2), choices.is_staged.value_or(false)};
    if (choices.tile && !options.sweeps) {
      schedule.rows = (*choices.tile)[0];
      schedule.columns = (*choices.tile)[1];
    } else {
      trials = sweep(machine, *pass, choices, options.sweeps);
      schedule = trials.front().schedule;
    }
    if (!options.sweeps) trials.clear();
    reports.push_back({pass->name, simulate(machine, *pass, schedule, image, now), trials});
    now += reports.back().outcome.cycles;
    if (pass->stores) image = std::exchange(reports.back().outcome.result, {});
  }
  const bool is_checked = !work.expected.empty();
  if (is_checked) compare(image, work.expected);
  if (!options.output.empty()) {
    write_result(with_its_folder(options.output), image,
                 (is_checked ? work.expected : image).shape());
  }
  if (!options.trace.empty()) write_trace(with_its_folder(options.trace), reports);
  std::cout << (options.json ? report_json : report_text)(reports, is_checked);
}

void run(const Options& options) {
  check_outputs(options);
  const std::string description = preset_or_file(options.machine, ".json");
  const Machine machine = naming(options.machine + (options.changes.empty() ? "" : ", with --set"),
                                 [&] { return Machine(description, options.changes); });
  if (options.program.empty()) {
    if (!machine.vector) {
      fail("{}: vector is missing, which a recipe needs; an array runs --program", options.machine);
    }
    const bool is_file = fs::exists(options.recipe) || fs::path(options.recipe).has_extension();
    const Pipeline recipe =
        is_file ? Pipeline::load(options.recipe) : Pipeline::preset(options.recipe);
    run_work(options, machine,
             recipe_work(recipe.steps(), options.pictures.front(), options.seed, *machine.vector));
    return;
  }
  if (!machine.array) fail("{}: array is missing, which --program needs", options.machine);
  const ArraySpec& array = *machine.array;
  const std::string text = preset_or_file(options.program, ".txt");
  const ArrayProgram program = naming(options.program, [&] { return ArrayProgram(text); });
  const Mapping mapping = naming(options.program, [&] { return Mapping(program, array); });
  run_work(options, machine,
           array_work(fs::path(options.program).stem(), mapping, options.pictures));
}

}  // namespace
}  // namespace pixlane::sim

int main(int argc, char** argv) {
  try {
    if (const auto options = pixlane::sim::parse_options(argc, argv)) pixlane::sim::run(*options);
    return 0;
  } catch (const std::exception& error) {
    std::cerr << "pixlane-sim: " << error.what() << '\n';
    return dynamic_cast<const pixlane::InvalidArgument*>(&error) != nullptr ? 2 : 1;
  }
}
