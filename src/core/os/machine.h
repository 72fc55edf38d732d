// How much of the machine this process may really use.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace pixlane::detail {

/// The smaller of the affinity mask and the cgroup quota; at least 1.
int available_processors();
/// The smaller of the physical memory and the cgroup limit, in bytes. It is found once, so later
/// calls allocate nothing.
int64_t available_memory();
/// The bytes that this process has mapped, if the system says.
std::optional<int64_t> address_space();
/// The most that it may map, as `ulimit -v` and `ulimit -d` say.
std::optional<int64_t> address_space_limit();

/// Its maker's name for it, or "CPU" if the system does not say.
std::string processor_name();

/// The tightest limits on this process's cgroup (version 1 or 2) and its ancestors. The CPU quota
/// is rounded up to whole processors. `root` holds the `proc` and `sys` folders.
std::optional<int64_t> cgroup_quota(const std::string& root = "");
std::optional<int64_t> cgroup_memory(const std::string& root = "");

}  // namespace pixlane::detail
