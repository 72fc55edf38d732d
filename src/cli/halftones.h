// What the command's files say of a halftone.
#pragma once

#include <filesystem>

#include "cli/request.h"

namespace pixlane::cli {

/// The step whose dots the results are, or null. Later steps may have moved them.
const Halftone* halftone_of(std::span<const Step> steps);

/// Adds to `options` what the steps imply: the inks, and the resolution.
void describe_results(std::span<const Step> steps, WriteOptions& options);

/// Raw bits say nothing of themselves, so this file beside them does.
std::filesystem::path description_path(const std::filesystem::path& raw);
void write_description(const std::filesystem::path& raw, const Shape& shape,
                       const WriteOptions& options);

}  // namespace pixlane::cli
