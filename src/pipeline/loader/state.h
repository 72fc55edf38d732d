// What a loader saves. Every later release must read what a released one wrote.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace pixlane::detail {

struct LoaderState {
  uint64_t epoch = 0;
  // These two are the epoch's `EpochProgress`.
  uint64_t position = 0;
  bool holds_back = false;

  // The position means nothing unless these are the same. Any rank may load another's state.
  uint64_t samples = 0;  ///< It is 0 if their number is unknown.
  uint64_t fingerprint = 0;
  uint64_t seed = 0;
  uint64_t world_size = 1;
  bool shuffle = false;
};

std::string format_state(const LoaderState& state);
/// Throws unless `text` is a state that a loader like `own` can go on from. If `adopts_seed` is
/// true, the state may have any seed.
LoaderState parse_state(std::string_view text, const LoaderState& own, bool adopts_seed);

}  // namespace pixlane::detail
