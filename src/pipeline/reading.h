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
  return std::ranges::any_of(
      steps, [](const Step& step) { return std::holds_alternative<Halftone>(step); });
}

inline bool only_reads(std::span<const Step> steps) {
  return steps.size() == 1 && std::holds_alternative<Decode>(steps.front());
}

inline Reading decode_step(std::span<const Step> steps) {
  const Decode* first = steps.empty() ? nullptr : std::get_if<Decode>(&steps.front());
  Reading reading(first != nullptr ? *first : Decode{});
  reading.is_on_paper = prints(steps);
  if (reading.is_on_paper && first == nullptr) reading.mode = Mode::kNative;
  return reading;
}

}  // namespace pixlane::detail
