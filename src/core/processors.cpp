#include "core/processors.h"

#include <sched.h>

#include <algorithm>
#include <fstream>
#include <string>
#include <thread>

#include "core/numbers.h"

namespace pixlane::detail {
namespace {

namespace fs = std::filesystem;

std::optional<int> quota_in(const fs::path& group) {
  int64_t quota = 0;
  int64_t period = 0;
  // An unlimited group says "max" in version 2 and -1 in version 1.
  if (!(std::ifstream(group / "cpu.max") >> quota >> period)) {
    std::ifstream(group / "cpu.cfs_quota_us") >> quota;
    std::ifstream(group / "cpu.cfs_period_us") >> period;
  }
  if (quota <= 0 || period <= 0) return std::nullopt;
  return saturate<int>(divide_up(quota, period));
}

}  // namespace

std::optional<int> cgroup_quota(const fs::path& root) {
  std::optional<int> tightest;
  std::ifstream memberships(root / "proc/self/cgroup");
  // Each line is "id:controllers:path". Version 2 names no controllers.
  for (std::string line; std::getline(memberships, line);) {
    const size_t first = line.find(':');
    const size_t second = line.find(':', first + 1);
    if (second == std::string::npos) continue;
    const std::string controllers = line.substr(first + 1, second - first - 1);
    if (!controllers.empty() && ("," + controllers + ",").find(",cpu,") == std::string::npos) {
      continue;
    }
    const fs::path mount = root / "sys/fs/cgroup" / (controllers.empty() ? "" : "cpu");
    // A container often sees its own group at the mount's root, which this walk reaches too.
    for (fs::path group = fs::path(line.substr(second + 1)).relative_path();;
         group = group.parent_path()) {
      if (const auto quota = quota_in(mount / group)) {
        tightest = std::min(*quota, tightest.value_or(*quota));
      }
      if (group.empty()) break;
    }
  }
  return tightest;
}

int available_processors() {
  int count = static_cast<int>(std::thread::hardware_concurrency());
#ifdef __linux__
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof(allowed), &allowed) == 0) count = CPU_COUNT(&allowed);
#endif
  return std::max(1, std::min(count, cgroup_quota().value_or(count)));
}

}  // namespace pixlane::detail
