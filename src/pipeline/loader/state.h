// What a loader saves. Every later release must read what a released one wrote.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace pixlane::detail {

struct LoaderState {
  uint64_t epoch = 0;
  uint64_t position = 0;  ///< How many of the epoch's samples a rank has had, in whole batches.

  // What must be the same for that to mean anything. Any rank may load another's state.
  uint64_t samples = 0;
  uint64_t fingerprint = 0;
  uint64_t seed = 0;
  uint64_t world_size = 1;
  bool shuffle = false;
};

std::string format_state(const LoaderState& state);
/// Throws unless `text` is a state that a loader like `own` can go on from.
LoaderState parse_state(std::string_view text, const LoaderState& own);

}  // namespace pixlane::detail
