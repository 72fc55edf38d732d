// A recipe as passes. Tiles and their halos come from the library's planner, and their bytes from
// its kernels.
#pragma once

#include <filesystem>

#include "machines/machine.h"
#include "pixlane/operators.h"
#include "schedule/pass.h"

namespace pixlane::sim {

/// The file is decoded on the host. Throws for a step that cannot be tiled, or has no model.
Work recipe_work(const std::vector<Step>& steps, const std::filesystem::path& file, uint64_t seed,
                 const VectorSpec& spec);

}  // namespace pixlane::sim
