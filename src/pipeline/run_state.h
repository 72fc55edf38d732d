// What the command saves of a run, for `--resume`. Every later release must read what a released
// one wrote; docs/architecture.md has the format.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "pipeline/recipe.h"
#include "pixlane/image.h"

namespace pixlane::detail {

/// The part of a state that changes is its first so many bytes: one write, to one sector.
inline constexpr int64_t kRunHeadBytes = 512;
inline constexpr int64_t kMaxRunStateBytes = 16 * kMaxRecipeBytes;

/// All that decides a run's bytes, but for what is in its inputs.
struct RunJob {
  std::string recipe;
  /// By their names on the command line. Those that have their defaults are left out.
  std::map<std::string, std::string> options;
  int64_t inputs = 0;
  uint64_t keys = 0;  ///< Their hash.

  bool operator==(const RunJob&) const = default;
};

/// How far a run has come.
struct RunMark {
  int64_t taken = 0;  ///< How many inputs are behind it.
  int64_t failed = 0;
  int64_t array_bytes = 0;
  int64_t index_bytes = 0;
  uint64_t stamp = 0;    ///< Of those inputs' sizes and times.
  uint64_t results = 0;  ///< The same of their results, if each is a file.

  bool operator==(const RunMark&) const = default;
};

struct RunState {
  std::string boot;  ///< The system's name for its present start.
  RunMark written;   ///< Handed to the system, so good for as long as that runs.
  RunMark synced;    ///< Known to be on the disk.
  std::optional<Shape> row;
  /// Once the output is whole, the stamp of its files.
  std::optional<uint64_t> result;
  bool overwrites = false;
  RunJob job;

  bool operator==(const RunState&) const = default;
};

std::string format_run_state(const RunState& state);
/// Its first `kRunHeadBytes`.
std::string format_run_head(const RunState& state);
/// Nothing if the text is damaged. Throws if it is a later release's.
std::optional<RunState> parse_run_state(std::string_view text);

/// In words, or "" if a run of `now` can go on from one of `saved`.
std::string difference(const RunJob& saved, const RunJob& now);

}  // namespace pixlane::detail
