#include "strand.h"

#include <algorithm>
#include <sstream>
#include <stdexcept>

namespace {

constexpr double kSampleSeconds = 5e-4;
constexpr int kMostTraces = 1000;
constexpr int64_t kMostSamples = 200'000;
/// Past this, the sodium current of a peripheral cell makes Euler's rule overshoot.
constexpr double kLongestStep = 2e-4;

constexpr State kStart{-39.013558536, 0.092361701692, 0.015905380261, 0.01445216109,
                       0.04804900895, 0.48779845203,  0.42074047435,  0.038968420558,
                       0.29760539675, 0.064402950262, 0.13034201158,  0.46960956028,
                       0.87993375273, 0.082293827208, 0.03889291759};

Cell cell_at(double place, bool tissue) {
  const double grade =
      tissue ? 1.07 * 29 * place / (30 * (1 + 0.7745 * std::exp(-(29 * place - 24.5) / 1.95)))
             : 1.0309347 * place / (1 + 0.7745 * std::exp(-(3 * place - 2.05) / 0.295));
  const auto mix = [&](double centre, double periphery) {
    return centre + grade * (periphery - centre);
  };
  return {.grade = grade,
          .capacitance = mix(2e-5, 6.5e-5),
          .sodium = mix(0, tissue ? 3.7e-7 : 1.204e-6),
          .calcium_l = tissue ? mix(0.0082, 0.0659) : mix(0.0057938, 0.06588648),
          .calcium_t = tissue ? mix(0.0021, 0.00694) : mix(0.00427806, 0.0138823),
          .transient = mix(0.004905, tissue ? 0.0365 : 0.036495),
          .sustained = tissue ? mix(0.000266, 0.0114) : mix(6.645504e-5, 0.01138376),
          .rapid = tissue ? mix(0.000738, 0.0208) : mix(0.00079704, 0.016),
          .slow = mix(tissue ? 0.000345 : 0.0003445, 0.0104),
          .funny = tissue ? mix(0.000437, 0.0055) : mix(0.0005465, 0.006875),
          .sodium_leak = tissue ? mix(5.8e-5, 0.000189) : mix(5.81818e-5, 0.0001888),
          .calcium_leak = tissue ? mix(1.323e-5, 4.29e-5) : mix(1.3236e-5, 4.2952e-5),
          .potassium_leak = tissue ? mix(2.52e-5, 8.19e-5) : mix(2.523636e-5, 8.1892e-5),
          .exchanger = tissue ? mix(2.8e-6, 8.8e-6) : mix(2.7229e-6, 8.83584e-6),
          .pump = tissue ? mix(0.0478, 0.16) : mix(0.04782545, 0.1551936),
          .calcium_pump = tissue ? mix(0.0042, 0.03339) : 0};
}

void require(bool holds, const auto&... message) {
  if (holds) return;
  std::ostringstream text;
  (text << ... << message);
  throw std::invalid_argument(text.str());
}

}  // namespace

Strand::Strand(const Settings& given) : settings(given) {
  require(given.cells >= 1 && given.cells <= 10'000'000, "--cells must be from 1 to 10000000");
  require(std::min(given.first, given.last) >= 0 && std::max(given.first, given.last) <= 1,
          "--first and --last must be from 0 to 1");
  require(given.coupling >= 0, "--coupling must be 0 or more");
  require(given.dt >= 1e-8, "--dt must be at least 0.00001 ms");
  double least_capacitance = 1;
  for (int i = 0; i < given.cells; ++i) {
    const double along = i / std::max(given.cells - 1.0, 1.0);
    cells.push_back(cell_at(std::lerp(given.first, given.last, along), given.tissue));
    least_capacitance = std::min(least_capacitance, cells.back().capacitance);
  }
  start.assign(cells.size(), kStart);

  const double coupling_limit = given.cells > 1 ? least_capacitance / (2 * given.coupling) : 1;
  const double limit = std::min(coupling_limit, kLongestStep);
  require(given.dt <= limit * (1 + 1e-9), "a step of ", given.dt * 1e3, " ms is unstable; ",
          limit < kLongestStep ? "this coupling allows " : "the cells allow ", limit * 1e3,
          " ms at most");
  steps_a_sample = static_cast<int>(std::lround(kSampleSeconds / given.dt));
  cells_a_trace = (given.cells - 1) / kMostTraces + 1;
  const double wanted = std::round(given.duration / (given.dt * steps_a_sample));
  require(wanted >= 1 && wanted <= kMostSamples, "--seconds must give 1 to ", kMostSamples,
          " samples, of about 0.5 ms");
  samples = static_cast<int64_t>(wanted);
}

pixlane::Shape Strand::traces_shape() const {
  return {samples, (settings.cells - 1) / cells_a_trace + 1, 1, pixlane::DType::kFloat32,
          pixlane::Layout::kHw};
}
