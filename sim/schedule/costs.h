// What each of the library's stages would cost a vector unit. These counts are assumptions.
#pragma once

#include <optional>

#include "machines/machine.h"
#include "stages/stage.h"

namespace pixlane::sim {

/// What a stage does not declare of itself.
struct StepFacts {
  std::string name;
  std::array<int64_t, 2> taps{1, 1};  ///< Of a resize, down and across.
  bool is_separable = false;
  bool only_surveys = false;
};

/// For making `out` from `in`; nothing if the stage has no model.
std::optional<Cycle> cycles_of(const detail::Stage& stage, const Shape& in, const Shape& out,
                               const StepFacts& facts, const VectorSpec& spec);

}  // namespace pixlane::sim
