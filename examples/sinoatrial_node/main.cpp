// A strand of sinoatrial node cells, on threads or on a device. See README.md.
#include <pixlane/files.h>
#include <pixlane/runtime.h>

#include <algorithm>
#include <charconv>
#include <functional>
#include <iomanip>
#include <iostream>
#include <map>
#include <stdexcept>

#include "report.h"

namespace {

constexpr const char* kHelp = R"(Usage: sinoatrial_node [OPTION VALUE]...
  --cells N           How many. Default: 30.
  --first X           Where the first cell is, from 0 at the centre to 1 at the periphery. Default: 0.
  --last X            The same for the last. Default: 1.
  --fit cell|tissue   Which of the model's two sets of constants. Default: cell.
  --coupling X        The conductance between neighbours, in uS. Default: 0.025.
  --dt X              The time step, in ms. Default: 0.02.
  --seconds X         How long to simulate. Default: 3.
  --device NAME       cpu (the default), cuda[:n] or opencl[:n].
  --threads N         For the CPU. Default: every processor allowed.
  --steps-a-launch N  For a device, 1 to 48. Default: the fastest of 1, 8 and 32.
  --output NAME       Write NAME.npy and NAME.png, replacing any. Default: strand.
)";

struct Options {
  Settings settings;
  std::string device = "cpu";
  int threads = pixlane::get_threads();
  int steps_a_launch = 0;
  std::string output = "strand";
};

using Setter = std::function<bool(const std::string&)>;

template <class T>
Setter number(T& target, T scale = 1) {
  return [&target, scale](const std::string& text) {
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), target);
    target *= scale;
    return error == std::errc() && end == text.data() + text.size() && std::isfinite(target);
  };
}

Options parse(const std::vector<std::string>& words) {
  Options options;
  Settings& settings = options.settings;
  const auto text = [](std::string& target) {
    return [&target](const std::string& value) { return !(target = value).empty(); };
  };
  const std::map<std::string, Setter> setters{{"--cells", number(settings.cells)},
                                              {"--first", number(settings.first)},
                                              {"--last", number(settings.last)},
                                              {"--fit",
                                               [&](const std::string& value) {
                                                 settings.tissue = value == "tissue";
                                                 return settings.tissue || value == "cell";
                                               }},
                                              {"--coupling", number(settings.coupling)},
                                              {"--dt", number(settings.dt, 1e-3)},
                                              {"--seconds", number(settings.duration)},
                                              {"--device", text(options.device)},
                                              {"--threads", number(options.threads)},
                                              {"--steps-a-launch", number(options.steps_a_launch)},
                                              {"--output", text(options.output)}};
  for (size_t i = 0; i < words.size(); ++i) {
    const size_t equals = words[i].find('=');
    const std::string name = words[i].substr(0, equals);
    if (!setters.contains(name)) {
      throw std::invalid_argument("there is no option " + name + "; see --help");
    }
    if (equals == std::string::npos && ++i == words.size()) {
      throw std::invalid_argument(name + " needs a value");
    }
    const std::string value = words[i].substr(equals + 1);
    if (setters.at(name)(value)) continue;
    throw std::invalid_argument(std::string(name).append(" cannot be '").append(value) +
                                "'; see --help");
  }
  if (options.threads < 1) throw std::invalid_argument("--threads must be 1 or more");
  if (options.output.ends_with('/')) options.output += Options{}.output;
  if (options.steps_a_launch != 0 && options.device == "cpu") {
    throw std::invalid_argument("--steps-a-launch needs --device");
  }
  return options;
}

void simulate(const Options& options) {
  const Strand strand(options.settings);
  const std::filesystem::path folder = std::filesystem::path(options.output).parent_path();
  if (!folder.empty()) std::filesystem::create_directories(folder);
  const Run run = options.device == "cpu"
                      ? run_on_cpu(strand, options.threads)
                      : run_on_device(strand, options.device, options.steps_a_launch);
  std::cout << strand.steps() << " steps of " << options.settings.cells << " cells took "
            << std::setprecision(4) << run.seconds << " s " << run.how << '\n';
  print_rhythm(strand, run.traces);
  pixlane::write(options.output + ".npy", run.traces);
  draw(strand, run.traces, options.output + ".png");
}

}  // namespace

int main(int argc, char** argv) {
  try {
    const std::vector<std::string> words(argv + 1, argv + argc);
    if (std::ranges::count(words, "--help") + std::ranges::count(words, "-h") > 0) {
      std::cout << kHelp;
    } else {
      simulate(parse(words));
    }
    return 0;
  } catch (const std::exception& error) {
    std::cerr << "sinoatrial_node: " << error.what() << '\n';
    return dynamic_cast<const std::invalid_argument*>(&error) != nullptr ? 2 : 1;
  }
}
