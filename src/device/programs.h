// The kernels that a device has loaded. Each is compiled when it is first needed.
#pragma once

#include <map>
#include <mutex>
#include <tuple>
#include <vector>

#include "device/driver.h"
#include "device/kernel.h"

namespace pixlane::detail {

class Programs {
 public:
  Programs(Driver& driver, const DeviceInfo& info);

  /// The number of threads in every group on this device.
  [[nodiscard]] int group_size() const { return group_size_; }

  /// Any thread may ask, and different kernels compile at the same time. The result stays valid.
  const Kernel& kernel(const Variant& variant);
  [[nodiscard]] bool has_loaded(const Variant& variant);
  /// The same for a user's kernel.
  const Kernel& kernel(const std::string& entry, const std::string& source, int group_size);

 private:
  struct Slot {
    std::mutex mutex;
    Kernel kernel;
  };

  Slot& slot_of(const Variant& variant);
  Kernel build(const std::string& entry, const std::string& source,
               std::span<const std::string> defines, int group_size);

  Driver& driver_;
  int group_size_;
  std::mutex mutex_;
  std::map<Variant, Slot> slots_;
  std::map<std::tuple<std::string, std::string, int>, Slot> users_slots_;
};

}  // namespace pixlane::detail
