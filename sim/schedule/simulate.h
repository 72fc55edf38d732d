// Running a pass, and finding its best schedule.
#pragma once

#include <map>

#include "schedule/schedule.h"

namespace pixlane::sim {

struct Lane {
  std::string name;
  std::vector<Span> spans;
};

struct Outcome {
  Schedule schedule;
  int64_t tiles = 0;
  Cycle cycles = 0;
  /// Shares of all the engines' cycles: "busy", and what they waited for.
  std::map<std::string, double> engines;
  double dram_use = 0;  ///< Of its bandwidth.
  std::vector<Lane> lanes;
  Image result;  ///< Empty if the pass does not store.
};

/// Makes the tile's sides multiples of the pass's grain. Throws a `Fault` if the chip would have
/// one.
Outcome simulate(const Machine& machine, Pass& pass, Schedule schedule, const Image& input,
                 Cycle start, const ClockOptions& options = {});

/// What the user has fixed.
struct Choices {
  std::optional<std::array<int64_t, 2>> tile;
  std::optional<int> buffers;
  std::optional<bool> is_staged;
};

struct Trial {
  Schedule schedule;
  Cycle cycles;
};

/// Times schedules without moving bytes, and returns those that fit, the fastest first. Unless it
/// is `thorough`, it takes the first that fits. If none does, its error has the fault of the
/// smallest.
std::vector<Trial> sweep(const Machine& machine, Pass& pass, const Choices& choices, bool thorough);

}  // namespace pixlane::sim
