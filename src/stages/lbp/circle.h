// One scale of a local binary pattern: where its samples lie, and what its patterns become.
#pragma once

#include <array>
#include <memory>
#include <vector>

#include "device/launches.h"
#include "pixlane/ops/texture.h"
#include "stages/lbp/rules.h"

namespace pixlane::detail {

/// A sample's weights for the CPU's estimate of bytes. Those that were rounded up gained at most 1
/// between them, so the estimate is off by no more than the spread of the corners.
struct ShortWeights {
  /// The weights of halves, quarters and fifths of a pixel need no rounding.
  static constexpr int kTotal = 32000;
  std::array<int16_t, 4> values{};
  bool is_rounded = false;
};

struct Circle {
  LbpScale scale;
  LbpMethod method{};
  int points = 0;
  int reach = 0;  ///< How many rows or columns away a corner can be.
  std::vector<LbpSample> samples;
  std::vector<ShortWeights> short_weights;
  Table sample_table;                     ///< `samples`, for a device.
  std::array<uint8_t, 256> byte_codes{};  ///< Each pattern's code, for up to 8 points.
};

/// Each thread keeps the last few that it has made.
std::shared_ptr<const Circle> circle_of(const LbpScale& scale, LbpMethod method);

/// The smallest type that holds every code.
DType code_type(int points, LbpMethod method);
/// How many codes there are. Not for `kVar`, nor past 16 points for `kDefault` and `kRor`.
int64_t bins_of(int points, LbpMethod method);
/// For each pattern of up to 16 points, how many `kRor` codes are less than its own.
const Table& rotation_bins(int points);

}  // namespace pixlane::detail
