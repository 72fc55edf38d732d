// The planner: from a chain of stages and cuts to what an executor runs.
#pragma once

#include "exec/plan.h"
#include "ops/chain.h"

namespace pixlane::detail {

/// Fuses only what keeps the bytes. Walking back from the result, it carries the one cut that is
/// wanted, and hands it to each stage, which computes no more than that and says what it needs in
/// turn. Crops and flips thus vanish into a resampler's tables, or end as a region to decode.
/// Throws a `LimitError` if an image between the narrowed stages is too large; see docs/limits.md.
Plan plan_fused(Chain chain, const Input& input, const ImageView& out);

/// The oracle's plan: each stage makes its whole output, and each cut is a copy.
Plan plan_unfused(Chain chain);

}  // namespace pixlane::detail
