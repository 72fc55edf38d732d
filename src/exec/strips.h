// The CPU's executor. The last stage fills the output a strip at a time, and each stage pulls the
// rows that it needs from the one before, so that intermediate pixels never leave the cache.
#pragma once

#include "exec/plan.h"

namespace pixlane::detail {

/// Uses at most `threads` threads; 0 means the default. `strip_rows` is for tests: 0 chooses.
void run_strips(const Plan& plan, const Input& input, const MutableImageView& out, int threads,
                int64_t strip_rows = 0);

// These are the two halves of `run_strips`, for a plan that is run many times.
void prepare_strips(const Plan& plan);
void run_prepared_strips(const Plan& plan, const ImageView& in, const MutableImageView& out);

}  // namespace pixlane::detail
