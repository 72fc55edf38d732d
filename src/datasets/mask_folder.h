// Pairs images with the masks in a folder.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "core/function_ref.h"

namespace pixlane::detail {

/// Returns the mask of each of `count` images: the one whose path in `folder` ends as the image's
/// does, whatever their formats. Throws if an image has none or two, or if two images have one.
std::vector<std::string> find_masks(const std::filesystem::path& folder, int64_t count,
                                    FunctionRef<std::string(int64_t)> image_at);

}  // namespace pixlane::detail
