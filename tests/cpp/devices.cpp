#include "devices.h"

#include <set>

#include "device/registry.h"

namespace pixlane::test {

using namespace detail;

namespace {

/// Oclgrind computes as the host does but does not say so, and would be refused the float kernels.
Device* trusted_oclgrind() {
  static Device* const device = [] {
    Found found = find_opencl_devices().front();
    found.info.exact_floats = true;
    return new Device(Backend::kOpencl, 0, found.info, found.open());
  }();
  return device;
}

}  // namespace

bool is_simulated(const Device* device) {
  if (device == nullptr) return false;
  const DeviceInfo& info = device->info();
  return info.model == "Fake GPU" || info.model.starts_with("Oclgrind") ||
         info.driver.starts_with("Portable Computing Language");
}

Present devices_of(const std::string& backend) {
  Present present;
  std::set<std::string> models;
  for (const BackendReport& report : report_backends()) {
    if (report.name != backend) continue;
    present.reason = report.unavailable;
    for (const DeviceInfo& info : report.devices) {
      if (!models.insert(info.model).second) continue;
      present.devices.push_back(info.model.starts_with("Oclgrind") ? trusted_oclgrind()
                                                                   : find_device(info.name));
    }
  }
  return present;
}

}  // namespace pixlane::test
