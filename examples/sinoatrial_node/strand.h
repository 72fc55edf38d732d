// A row of cells, and the two ways of running it.
#pragma once

#include <pixlane/image.h>

#include <string>
#include <vector>

#include "cell.h"

struct Settings {
  int cells = 30;
  double first = 0;  ///< Where the two ends are, from 0 at the node's centre to 1 at its periphery.
  double last = 1;
  bool tissue = false;
  double coupling = 0.025;  ///< In uS.
  double dt = 2e-5;         ///< In seconds, as are the others.
  double duration = 3;
};

struct Strand {
  /// Throws `std::invalid_argument` for settings that are out of range, or would be unstable.
  explicit Strand(const Settings& given);

  /// float32 potentials, with a row for each sample and a column for each traced cell.
  [[nodiscard]] pixlane::Shape traces_shape() const;
  [[nodiscard]] int64_t steps() const { return samples * steps_a_sample; }

  Settings settings;
  std::vector<Cell> cells;
  std::vector<State> start;
  int steps_a_sample = 0;
  int cells_a_trace = 0;
  int64_t samples = 0;
};

struct Run {
  pixlane::Image traces;
  double seconds = 0;  ///< That it took, without compiling or choosing a form.
  std::string how;
};

Run run_on_cpu(const Strand& strand, int threads);
/// With 0 `steps_a_launch`, it times several and keeps the fastest.
Run run_on_device(const Strand& strand, const std::string& device, int steps_a_launch);
