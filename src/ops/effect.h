// What a step does to an image's values. This decides which of a file's properties can outlast it.
#pragma once

#include <span>
#include <vector>

#include "pixlane/image.h"
#include "pixlane/step.h"

namespace pixlane::detail {

struct Effect {
  /// Each kind does at least as much as the one before.
  enum class Kind : uint8_t {
    kMoves,    ///< Each value of the result is a value of the input, or a fill.
    kPicks,    ///< Each is chosen by its rank among some of one channel's values.
    kBlends,   ///< Each is a weighted mean of one channel's values and fills.
    kChanges,  ///< Anything else.
  };

  Kind kind = Kind::kMoves;
  /// The values that may be put where the result has none of the image.
  std::vector<double> fills{};

  /// Whether the result does not depend on the order of the values, or on their scale.
  [[nodiscard]] bool is_linear() const { return kind == Kind::kMoves || kind == Kind::kBlends; }
};

Effect::Kind kind_of_effect(std::span<const Step> steps);
/// Returns what the steps do together to an image of this shape.
Effect effect_of(std::span<const Step> steps, Shape image);

}  // namespace pixlane::detail
