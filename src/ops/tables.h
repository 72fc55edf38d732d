// Steps that look values up in a table. Neighbouring ones become one stage.
#pragma once

#include <span>

#include "ops/chain.h"
#include "stages/adjust/adjust.h"
#include "stages/enhance/tables.h"

namespace pixlane::detail {

/// Maps every channel but alpha of an integer image.
void lower_table(LevelTable table, Chain& chain);

/// Returns false, and has done nothing, unless both the adjustments and the last stage are tables.
bool fold_into_table(std::span<const Adjustment> adjustments, Chain& chain);

}  // namespace pixlane::detail
