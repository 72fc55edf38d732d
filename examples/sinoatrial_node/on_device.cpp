// The strand on CUDA or OpenCL, through `pixlane::DeviceKernel`.
#include <kernel_source.h>
#include <pixlane/devices.h>
#include <pixlane/kernel.h>

#include <algorithm>
#include <chrono>
#include <limits>
#include <sstream>
#include <stdexcept>

#include "strand.h"

namespace {

using pixlane::Image;

constexpr int kGroupSize = 128;
constexpr int kMostStepsALaunch = 48;

template <class Doubles>
Image on_device(const std::vector<Doubles>& items, const std::string& device) {
  const pixlane::Shape shape{std::ssize(items), sizeof(Doubles) / sizeof(double), 1,
                             pixlane::DType::kFloat64};
  return pixlane::to_device({items.data(), shape}, device);
}

class DeviceStrand {
 public:
  DeviceStrand(const Strand& strand, const std::string& device, int steps_a_launch)
      : strand_(strand),
        steps_a_launch_(steps_a_launch),
        kernel_(kKernelSource, "advance", device,
                {.group_size = kGroupSize,
                 .defines = {{"HALO", std::to_string(steps_a_launch)},
                             {"TISSUE", strand.settings.tissue ? "true" : "false"}}}),
        cells_(on_device(strand.cells, device)),
        from_(on_device(strand.start, device)),
        to_(pixlane::zeros(from_.shape(), device)),
        traces_(pixlane::zeros(strand.traces_shape(), device)) {}

  /// The same first steps, again and again, which leaves the start as it was.
  double seconds_a_step() {
    const int steps = steps_from(0);
    kernel_.launch(threads(), arguments(0));  // The first may take longer.
    return kernel_.time(threads(), arguments(0), std::max(kMostStepsALaunch / steps, 2)) / steps;
  }

  Image run() {
    for (int64_t step = 0; step < strand_.steps(); step += steps_a_launch_) {
      kernel_.launch(threads(), arguments(step));
      std::swap(from_, to_);
    }
    return pixlane::to_device(traces_, "cpu");
  }

 private:
  [[nodiscard]] int64_t threads() const {
    return ((strand_.settings.cells - 1) / (kGroupSize - 2 * steps_a_launch_) + 1) *
           int64_t{kGroupSize};
  }

  [[nodiscard]] int steps_from(int64_t step) const {
    return static_cast<int>(std::min<int64_t>(steps_a_launch_, strand_.steps() - step));
  }

  std::vector<pixlane::KernelArgument> arguments(int64_t step) {
    const Settings& settings = strand_.settings;
    return {cells_,
            from_,
            to_,
            traces_,
            settings.cells,
            step,
            steps_from(step),
            settings.dt,
            settings.coupling,
            strand_.steps_a_sample,
            strand_.cells_a_trace};
  }

  const Strand& strand_;
  int steps_a_launch_;
  pixlane::DeviceKernel kernel_;
  Image cells_;
  Image from_;
  Image to_;
  Image traces_;
};

}  // namespace

Run run_on_device(const Strand& strand, const std::string& device, int steps_a_launch) {
  if (steps_a_launch < 0 || steps_a_launch > kMostStepsALaunch) {
    throw std::invalid_argument("--steps-a-launch must be from 1 to 48");
  }
  // More steps spare launches, but more of each group is then overlap. Which wins depends on the
  // device, and on whether the strand fills it.
  std::ostringstream trials;
  trials.precision(3);
  if (steps_a_launch == 0) {
    double least = std::numeric_limits<double>::infinity();
    for (const int steps : {1, 8, 32}) {
      const double seconds = DeviceStrand(strand, device, steps).seconds_a_step();
      trials << (steps == 1 ? " (a step takes " : ", ") << seconds * 1e6 << " us with " << steps;
      if (seconds < least) steps_a_launch = steps;
      least = std::min(least, seconds);
    }
    trials << ")";
  }
  DeviceStrand chosen(strand, device, steps_a_launch);
  chosen.seconds_a_step();
  const auto start = std::chrono::steady_clock::now();
  return {chosen.run(),
          std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count(),
          "on " + device + ", steps a launch: " + std::to_string(steps_a_launch) + trials.str()};
}
