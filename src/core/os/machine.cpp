#include "core/os/machine.h"

#include <fmt/core.h>
#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <fstream>
#include <string>
#include <thread>

#include "core/numbers.h"
#include "core/once.h"
#include "core/text.h"

namespace pixlane::detail {
namespace {

using Limit = std::optional<int64_t>;

// Paths are strings here. This code may run when memory is short, and libstdc++ 12 crashes if an
// allocation fails while it appends to a `std::filesystem::path`.

Limit quota_in(const std::string& group) {
  int64_t quota = 0;
  int64_t period = 0;
  // An unlimited group says "max" in version 2 and -1 in version 1.
  if (!(std::ifstream(group + "/cpu.max") >> quota >> period)) {
    std::ifstream(group + "/cpu.cfs_quota_us") >> quota;
    std::ifstream(group + "/cpu.cfs_period_us") >> period;
  }
  if (quota <= 0 || period <= 0) return std::nullopt;
  return divide_up(quota, period);
}

Limit memory_in(const std::string& group) {
  int64_t bytes = 0;
  if (!(std::ifstream(group + "/memory.max") >> bytes)) {
    std::ifstream(group + "/memory.limit_in_bytes") >> bytes;
  }
  return bytes > 0 ? Limit(bytes) : std::nullopt;
}

Limit tightest_limit(const std::string& root, const std::string& controller,
                     Limit (*limit_in)(const std::string&)) {
  const std::string wanted = fmt::format(",{},", controller);
  Limit tightest;
  std::ifstream memberships(root + "/proc/self/cgroup");
  // Each line is "id:controllers:path". Version 2 names no controllers.
  for (std::string line; std::getline(memberships, line);) {
    const size_t first = line.find(':');
    const size_t second = line.find(':', first + 1);
    if (second == std::string::npos) continue;
    const std::string controllers = line.substr(first + 1, second - first - 1);
    const bool applies = fmt::format(",{},", controllers).find(wanted) != std::string::npos;
    if (!controllers.empty() && !applies) continue;
    const std::string mount = root + "/sys/fs/cgroup/" + (controllers.empty() ? "" : controller);
    // A container often sees its own group at the mount's root, which this walk reaches too.
    for (std::string group = line.substr(second + 1);; group.resize(group.rfind('/'))) {
      if (const Limit limit = limit_in(mount + group)) {
        tightest = std::min(*limit, tightest.value_or(*limit));
      }
      if (group.size() < 2 || !group.starts_with('/')) break;
    }
  }
  return tightest;
}

}  // namespace

Limit cgroup_quota(const std::string& root) { return tightest_limit(root, "cpu", quota_in); }

Limit cgroup_memory(const std::string& root) { return tightest_limit(root, "memory", memory_in); }

int64_t available_memory() {
  return made_once([] {
    const int64_t physical = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
    return std::min(physical, cgroup_memory().value_or(physical));
  });
}

std::optional<int64_t> address_space() {
  int64_t pages = 0;
  if (!(std::ifstream("/proc/self/statm") >> pages)) return std::nullopt;
  return pages * sysconf(_SC_PAGESIZE);
}

std::optional<int64_t> address_space_limit() {
  rlim_t least = RLIM_INFINITY;
  for (const auto resource : {RLIMIT_AS, RLIMIT_DATA}) {
    rlimit limit{};
    if (getrlimit(resource, &limit) == 0) least = std::min(least, limit.rlim_cur);
  }
  return least > INT64_MAX ? std::nullopt : Limit(least);
}

std::string processor_name() {
  std::ifstream file("/proc/cpuinfo");
  for (std::string line; std::getline(file, line);) {
    if (line.starts_with("model name")) return std::string(trim(line.substr(line.find(':') + 1)));
  }
  return "CPU";
}

int available_processors() {
  int count = static_cast<int>(std::thread::hardware_concurrency());
#ifdef __linux__
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof(allowed), &allowed) == 0) count = CPU_COUNT(&allowed);
#endif
  return static_cast<int>(
      std::clamp<int64_t>(cgroup_quota().value_or(count), 1, std::max(count, 1)));
}

}  // namespace pixlane::detail
