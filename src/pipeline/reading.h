// How a list of steps reads its files.
#pragma once

#include <algorithm>
#include <span>

#include "pixlane/operators.h"

namespace pixlane::detail {

struct Reading : Decode {
  Reading(const Decode& options = {}) : Decode(options) {}

  /// Where the mode is native: whether what is transparent, a colour key included, is put on white.
  bool is_on_paper = false;
};

/// Whether the steps put what is transparent on paper, and so must see it.
inline bool prints(std::span<const Step> steps) {
  return std::ranges::any_of(steps,
                             [](const Step& step) { return (step.get_if<Halftone>() != nullptr); });
}

inline bool only_reads(std::span<const Step> steps) {
  return steps.size() == 1 && (steps.front().get_if<Decode>() != nullptr);
}

inline Reading decode_step(std::span<const Step> steps) {
  const Decode* first = steps.empty() ? nullptr : steps.front().get_if<Decode>();
  Reading reading(first != nullptr ? *first : Decode{});
  reading.is_on_paper = prints(steps);
  if (reading.is_on_paper && first == nullptr) reading.mode = Mode::kNative;
  return reading;
}

}  // namespace pixlane::detail
