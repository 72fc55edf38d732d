// Which steps a command line means, and how they read files.
#pragma once

#include "cli/request.h"
#include "ops/registry.h"

namespace pixlane::cli {

/// Of a preset, or of a file.
std::vector<Step> recipe_steps(const std::string& recipe);

/// Whether an operator reads files as they are stored even when they must fit one array.
bool always_reads_native(const Step& step);

/// An operator, the request's last step, keeps depth and channels, unless a collection of images
/// must fit one array.
Decode operator_decode(const Request& request);

/// Starts `steps` with a `Decode` that has the `given` values of `options`, and sets `tiff_steps`.
void settle_reading(Request& request, const Step& options,
                    std::span<const detail::Parameter* const> given);

}  // namespace pixlane::cli
