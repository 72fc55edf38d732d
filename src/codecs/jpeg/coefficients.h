// What entropy decoding hands to the transform: a round of MCUs at a time, small enough to stay in
// the cache.
#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <vector>

#include "codecs/jpeg/picture.h"

namespace pixlane::detail::jpeg {

/// The transform takes blocks in *quads*, of so many side by side.
inline constexpr int64_t kQuad = 4;

/// The MCUs that are wanted. MCUs are numbered in reading order, over the whole picture.
struct McuRegion {
  int64_t across = 0;  ///< In a row of the picture.
  int64_t left = 0;
  int64_t right = 0;
  int64_t end = 0;  ///< The first MCU of the first row that is not wanted.

  /// The last place up to `mcu` at which a round may end, because no quad lies across it.
  [[nodiscard]] int64_t boundary_before(int64_t mcu) const {
    const int64_t column = mcu % across;
    return column > left && column < right ? mcu - (column - left) % kQuad : mcu;
  }
};

/// One thread's share of the work. The coefficients stay until it asks for its next round.
class Round {
 public:
  virtual ~Round() = default;

  /// Decodes the MCUs that follow those of the last round, on whichever thread that was. Only one
  /// thread at a time may do so, and only while some are wanted. Throws `Irregular`.
  virtual void decode_next() = 0;

  [[nodiscard]] int64_t end() const { return first + std::ssize(mcus); }

  int64_t first = 0;
  /// Each MCU's blocks follow one another. A block has its quantised coefficients in zigzag order,
  /// and none but the first is beyond 2047.
  std::vector<const int16_t*> mcus;
};

/// The state of a picture's scans between rounds.
class EntropyDecoder {
 public:
  virtual ~EntropyDecoder() = default;

  [[nodiscard]] virtual std::unique_ptr<Round> new_round() = 0;
  [[nodiscard]] virtual int64_t most_round_mcus() const = 0;
  /// The most memory that it takes with one `Round`.
  [[nodiscard]] virtual int64_t held_bytes() const = 0;
  /// After the picture's last MCU: whether every scan has ended where its data does, and the end
  /// marker has followed.
  [[nodiscard]] virtual bool has_ended_cleanly() const = 0;
};

}  // namespace pixlane::detail::jpeg
