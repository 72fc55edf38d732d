#include "report.h"

#include <pixlane/files.h>
#include <pixlane/operators.h>

#include <algorithm>
#include <array>
#include <iomanip>
#include <iostream>
#include <stdexcept>

namespace {

/// A cell fires when it rises past this potential.
constexpr double kThreshold = -30;

double potential(const pixlane::ImageView& traces, int64_t sample, int64_t column) {
  return *reinterpret_cast<const float*>(traces.at(sample, column));
}

double sample_ms(const Strand& strand) { return strand.settings.dt * strand.steps_a_sample * 1e3; }

struct Beats {
  std::vector<double> times;  ///< In ms.
  double lowest = 1e3;
  double highest = -1e3;
};

Beats beats_of(const Strand& strand, const pixlane::ImageView& traces, int64_t column) {
  Beats beats;
  for (int64_t sample = 2 * strand.samples / 3; sample < strand.samples; ++sample) {
    const double before = potential(traces, std::max<int64_t>(sample - 1, 0), column);
    const double now = potential(traces, sample, column);
    beats.lowest = std::min(beats.lowest, now);
    beats.highest = std::max(beats.highest, now);
    if (before >= kThreshold || now < kThreshold) continue;
    beats.times.push_back((static_cast<double>(sample) + (kThreshold - before) / (now - before)) *
                          sample_ms(strand));
  }
  return beats;
}

double cycle_of(const Beats& beats) {
  return (beats.times.back() - beats.times.front()) / static_cast<double>(beats.times.size() - 1);
}

void print_cell(int64_t cell, const Beats& beats) {
  std::cout << "Cell " << cell << ": ";
  if (beats.times.size() < 2) {
    std::cout << "under two beats in the last third of the run";
  } else {
    std::cout << "cycle length " << std::setprecision(3) << cycle_of(beats) << " ms";
  }
  std::cout << std::setprecision(2) << ", diastolic potential " << beats.lowest << " mV, peak "
            << beats.highest << " mV\n";
}

/// From the beat of `last` that is nearest to one in the middle of `first`'s.
void print_delay(const Beats& first, const Beats& last) {
  if (first.times.size() < 2 || last.times.size() < 2) return;
  if (std::abs(cycle_of(first) / cycle_of(last) - 1) > 0.01) {
    std::cout << "The two ends beat at different rates, so there is no conduction delay\n";
    return;
  }
  const double beat = first.times[first.times.size() / 2];
  const double delay = std::remainder(last.times[last.times.size() / 2] - beat, cycle_of(first));
  std::cout << "Conduction delay " << std::abs(delay) << " ms: the "
            << (delay < 0 ? "last" : "first") << " cell leads\n";
}

/// Dark blue at -80 mV, through red, to pale yellow at 30.
std::array<uint8_t, 3> colour_of(double millivolts) {
  constexpr std::array<std::array<double, 3>, 4> kStops{
      {{8, 12, 60}, {110, 40, 130}, {225, 80, 60}, {255, 245, 170}}};
  const double place = std::clamp((millivolts + 80) / 110, 0.0, 0.999) * 3;
  const auto stop = static_cast<size_t>(place);
  std::array<uint8_t, 3> colour{};
  for (size_t c = 0; c < 3; ++c) {
    colour[c] = static_cast<uint8_t>(
        std::lerp(kStops[stop][c], kStops[stop + 1][c], place - std::floor(place)));
  }
  return colour;
}

}  // namespace

void print_rhythm(const Strand& strand, const pixlane::ImageView& traces) {
  const int64_t columns = traces.shape.width;
  for (int64_t i = 0; i < strand.samples * columns; ++i) {
    if (std::abs(potential(traces, i / columns, i % columns)) < 150) continue;
    throw std::runtime_error("the run became unstable; take a smaller --dt");
  }
  std::cout << std::fixed;
  const Beats first = beats_of(strand, traces, 0);
  print_cell(0, first);
  if (columns == 1) return;
  const Beats last = beats_of(strand, traces, columns - 1);
  print_cell((columns - 1) * strand.cells_a_trace, last);
  print_delay(first, last);
}

void draw(const Strand& strand, const pixlane::ImageView& traces,
          const std::filesystem::path& path) {
  const auto samples = std::min<int64_t>(strand.samples, std::lround(1000 / sample_ms(strand)));
  pixlane::Image picture({traces.shape.width, samples, 3});
  for (int64_t y = 0; y < traces.shape.width; ++y) {
    for (int64_t x = 0; x < samples; ++x) {
      std::ranges::copy(colour_of(potential(traces, strand.samples - samples + x, y)),
                        reinterpret_cast<uint8_t*>(picture.mutable_view().at(y, x)));
    }
  }
  pixlane::write(path, pixlane::resize(picture, {{240, 800}, pixlane::Filter::kBox}));
}
