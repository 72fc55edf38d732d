// An array's program as a pass.
#pragma once

#include <filesystem>
#include <span>

#include "schedule/pass.h"

namespace pixlane::sim {

/// The host decodes the files, reflects a halo around them, and drops what fills no whole cell.
/// `mapping` must outlive the result.
Work array_work(const std::string& name, const Mapping& mapping,
                std::span<const std::filesystem::path> files);

}  // namespace pixlane::sim
