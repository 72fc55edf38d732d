// The kernels that a device has loaded. Each is compiled when it is first needed.
#pragma once

#include <map>
#include <mutex>
#include <tuple>
#include <vector>

#include "device/driver.h"
#include "device/kernel.h"

namespace pixlane::detail {

/// One of our own kernels, and the number of threads in each of its groups.
struct LoadedKernel {
  Kernel kernel;
  int group_size = 0;
};

class Programs {
 public:
  Programs(Driver& driver, const DeviceInfo& info);

  /// Any thread may ask, and different kernels compile at the same time. The result stays valid.
  /// Its groups are the largest that the device allows this kernel.
  const LoadedKernel& kernel(const Variant& variant);
  [[nodiscard]] bool has_loaded(const Variant& variant);
  /// The same for a user's kernel.
  const Kernel& kernel(const std::string& entry, const std::string& source, int group_size);

 private:
  struct Slot {
    std::mutex mutex;
    LoadedKernel loaded;
  };

  Slot& slot_of(const Variant& variant);
  Kernel build(const std::string& entry, const std::string& source,
               std::span<const std::string> defines, int group_size);

  Driver& driver_;
  int largest_group_;
  std::mutex mutex_;
  std::map<Variant, Slot> slots_;
  std::map<std::tuple<std::string, std::string, int>, Slot> users_slots_;
};

}  // namespace pixlane::detail
