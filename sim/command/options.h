// The command line of pixlane-sim.
#pragma once

#include <filesystem>

#include "schedule/simulate.h"

namespace pixlane::sim {

struct Options {
  std::string recipe;   ///< A file or a preset; or empty.
  std::string program;  ///< Likewise, in its place.
  std::vector<std::filesystem::path> pictures;
  std::string machine;
  std::vector<std::string> changes;
  Choices choices;
  uint64_t seed = 0;
  std::string output;
  std::string trace;
  bool sweeps = false;
  bool overwrite = false;
  bool json = false;
};

/// Nothing once it has printed the help. Throws `InvalidArgument` for wrong usage.
std::optional<Options> parse_options(int count, const char* const* words);

}  // namespace pixlane::sim
