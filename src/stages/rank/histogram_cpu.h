// The CPU kernels for large windows. They work on a tile of one channel, as levels of 8 bits.
#pragma once

#include <cstddef>
#include <cstdint>

namespace pixlane::detail {

inline constexpr int64_t kLevels = 256;
/// The longest row of a tile's results.
inline constexpr int64_t kWidestTile = 512;

/// Each column of a tile has 16 coarse counts, and 16 fine ones for each of those.
inline constexpr int64_t kCountBytesPerColumn = 16 + kLevels;

struct LevelTile {
  /// `columns` for each row that the windows reach.
  uint8_t* levels;
  uint8_t* counts;
  int64_t columns;
  int64_t window_height;
  int64_t window_width;

  [[nodiscard]] int64_t results() const { return columns - window_width + 1; }
};

/// Finds the median level of each window of row `y`, and how many of the window's values at that
/// level come `before` the median. Rows are done in order, from 0.
void find_levels(const LevelTile& tile, int64_t y, uint8_t* levels, uint16_t* before);

/// A level's members are searched this many at a time.
inline constexpr int64_t kMembersAtOnce = 32;

/// Where a tile's values lie, from the least up. Each level stands for `per_level` of them, a
/// multiple of `kMembersAtOnce`.
struct Members {
  const uint16_t* rows;
  const uint16_t* columns;
  int64_t per_level;
};

/// Turns what `find_levels` found into the medians' numbers among the members.
void find_members(const LevelTile& tile, const Members& members, int64_t y, const uint8_t* levels,
                  const uint16_t* before, uint32_t* numbers);

}  // namespace pixlane::detail
