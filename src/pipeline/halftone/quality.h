// Reading the files that `halftone_quality` compares.
#pragma once

#include <filesystem>

#include "pixlane/image.h"

namespace pixlane::detail {

/// Returns the grays that a `Halftone` step sees in a file.
Image read_paper_gray(const std::filesystem::path& path);

}  // namespace pixlane::detail
