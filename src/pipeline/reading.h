// How a list of steps reads its files.
#pragma once

#include <algorithm>
#include <span>

#include "pixlane/operators.h"

namespace pixlane::detail {

struct Reading : Decode {
  Reading(const Decode& options = {}) : Decode(options) {}

  /// Whether a transparent colour becomes an alpha channel where the mode is native.
  bool shows_keys = false;
};

/// Whether the steps put what is transparent on paper, and so must see it.
inline bool prints(std::span<const Step> steps) {
  return std::ranges::any_of(
      steps, [](const Step& step) { return std::holds_alternative<Halftone>(step); });
}

inline Reading decode_step(std::span<const Step> steps) {
  const Decode* first = steps.empty() ? nullptr : std::get_if<Decode>(&steps.front());
  Reading reading(first != nullptr ? *first : Decode{});
  reading.shows_keys = prints(steps);
  if (reading.shows_keys && first == nullptr) reading.mode = Mode::kNative;
  return reading;
}

}  // namespace pixlane::detail
