// What a run saves so that it can be resumed. Every later release must read what a released one
// wrote. The state is about 1 kB of JSON, with these keys:
//
//   pixlane_run      The version, 1.
//   boot             Linux's boot_id.
//   written, synced  What the system has been handed, and what is on the disk. Each has the inputs
//                    `taken` and `failed`, the bytes of the `array` and its `index`, the `stamp` of
//                    those inputs, and in a folder the stamp of their `results`.
//   row              A row's height, width, channels, type and layout, or null.
//   result           The stamp of the output's files once they are whole, or null.
//   inputs, keys     The number of inputs in all shards, and the hash of their keys, each of which
//   is
//                    followed by a zero byte.
//   recipe, options  The recipe's text, and the options that must agree between tries.
//   overwrites       Whether some try was allowed to replace files.
//   has_auto_mode    True. A state without it was written before there was a mode auto.
//
// Hashes are 64-bit FNV-1a, in hexadecimal. A stamp is the sum, over files, of the hash of four
// int64: the size, the seconds and nanoseconds of the last writing, and the position.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "core/function_ref.h"
#include "pipeline/recipe.h"
#include "pixlane/image.h"

namespace pixlane::detail {

/// The part of a state that changes is its first so many bytes: one write, to one sector.
inline constexpr int64_t kRunHeadBytes = 512;
inline constexpr int64_t kMaxRunStateBytes = 16 * kMaxRecipeBytes;

/// All that decides a run's bytes, but for what is in its inputs.
struct RunJob {
  std::string recipe;
  /// The keys are the names on the command line. Options that have their defaults are left out.
  std::map<std::string, std::string> options;
  int64_t inputs = 0;
  uint64_t keys = 0;  ///< The hash of the inputs' keys.
  /// If this is false, the recipe names the mode that was chosen for it, where it would now say
  /// auto.
  bool has_auto_mode = true;

  bool operator==(const RunJob&) const = default;
};

/// How far a run has come.
struct RunMark {
  int64_t taken = 0;  ///< How many inputs are behind it.
  int64_t failed = 0;
  int64_t array_bytes = 0;
  int64_t index_bytes = 0;
  uint64_t stamp = 0;    ///< The stamp of those inputs.
  uint64_t results = 0;  ///< The stamp of their results, if each is a file.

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
/// Returns the first `kRunHeadBytes` of the state.
std::string format_run_head(const RunState& state);
/// Returns nothing if the text is damaged. Throws if it is a later release's.
std::optional<RunState> parse_run_state(std::string_view text);

uint64_t seed_of(const RunJob& job);

/// Says how two jobs differ, or returns "" if a run of `now` can go on from a run of `saved`.
/// `spell` is as `Reporter::spell`.
std::string difference(const RunJob& saved, const RunJob& now,
                       FunctionRef<std::string(std::string_view)> spell);

}  // namespace pixlane::detail
