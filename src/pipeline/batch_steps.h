// Running the steps on a whole batch, such as `MixUp`, once its samples are done.
#pragma once

#include "pipeline/program.h"
#include "pixlane/ops/detection.h"

namespace pixlane::detail {

/// Throws unless the options have what the program's steps on a batch need, and nothing that they
/// cannot take.
void check_for_batch_steps(const Program& program, const BatchOptions& options, size_t sources);

/// `key` stands for all of the batch's samples. Marked slots take no part, and stay zeros. If
/// the batch has targets, `mask_options` has those that each result's steps ended with.
void run_batch_steps(const Program& program, const RandomKey& key,
                     std::span<const MaskOptions> mask_options, Batch& batch);

}  // namespace pixlane::detail
