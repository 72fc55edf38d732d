// The values that a halftone is made of.
#pragma once

#include <cstdint>
#include <vector>

#include "pixlane/parameters.h"

namespace pixlane::detail {

inline constexpr int kMostInks = 256;

struct Inks {
  /// The palette if there is one, or else even levels. Throws if they are not valid. `levels` may
  /// be 2 with any palette, since that is its default.
  Inks(int64_t levels, const Colours& palette);

  /// In the order given: red in the lowest byte, then green and blue. A gray is in all three.
  std::vector<int32_t> words;
  int channels = 1;  ///< 3 if any was given as RGB.
};

}  // namespace pixlane::detail
