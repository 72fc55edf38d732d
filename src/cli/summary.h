// What the command prints at the end of a run.
#pragma once

#include <optional>
#include <string>

#include "cli/ranking.h"

namespace pixlane::cli {

struct Tally {
  int64_t taken = 0;  ///< With those that failed, and those of earlier runs.
  int64_t failed = 0;
  int64_t resumed = 0;      ///< How many earlier runs took.
  std::string json_errors;  ///< This run's.
  double seconds = 0;

  // For an array.
  std::optional<Shape> row_shape;
  int64_t rows = 0;
};

std::string summary(const Request& request, const Inputs& inputs, const Tally& tally);
std::string summary(const Request& request, const Inputs& inputs, const Tally& tally,
                    const Ranking& ranking);

}  // namespace pixlane::cli
