// How many processors this process may really use.
#pragma once

#include <filesystem>
#include <optional>

namespace pixlane::detail {

/// The smaller of the affinity mask and the cgroup quota; at least 1.
int available_processors();

/// The tightest CPU quota on this process's cgroup (version 1 or 2) and its ancestors, rounded up
/// to whole processors. `root` holds the `proc` and `sys` folders.
std::optional<int> cgroup_quota(const std::filesystem::path& root = "/");

}  // namespace pixlane::detail
