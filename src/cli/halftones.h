// What the command does for halftones besides running the steps.
#pragma once

#include <filesystem>

#include "cli/request.h"

namespace pixlane::cli {

/// The step whose dots the results are, or null. Later steps may have moved them.
const Halftone* halftone_of(std::span<const Step> steps);

/// Adds to `options` what the steps imply: the inks, and the resolution unless that is given.
void describe_results(std::span<const Step> steps, WriteOptions& options);

/// Raw bits say nothing of themselves, so this file beside them does.
std::filesystem::path description_path(const std::filesystem::path& raw);
void write_description(const std::filesystem::path& raw, const Shape& shape,
                       const WriteOptions& options);

/// `pixlane halftone-quality`. Returns 0.
int64_t run(const QualityRequest& request);

}  // namespace pixlane::cli
