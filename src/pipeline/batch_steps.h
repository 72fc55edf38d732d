// Running the steps on a whole batch, such as `MixUp`, once its samples are done.
#pragma once

#include "pipeline/program.h"

namespace pixlane::detail {

/// Throws unless the options have what the program's steps on a batch need, and nothing that they
/// cannot take.
void check_for_batch_steps(const Program& program, const BatchOptions& options, size_t sources);

/// `key` stands for all of the batch's samples. Marked slots take no part, and stay zeros.
void run_batch_steps(const Program& program, const RandomKey& key, Batch& batch);

}  // namespace pixlane::detail
