// Checking the arguments of a user's kernel, and turning them into the driver's.
#pragma once

#include <span>

#include "device/device.h"
#include "device/signature.h"
#include "pixlane/kernel.h"

namespace pixlane::detail {

class Binding {
 public:
  /// Throws `InvalidArgument` unless each argument fits its parameter.
  Binding(Device& device, std::span<const KernelParameter> parameters,
          std::span<const KernelArgument> arguments);

  [[nodiscard]] const std::vector<Memory>& used() const { return used_; }
  void launch(Driver& driver, const Kernel& kernel, int64_t groups, int group_size) const;

 private:
  /// OpenCL passes only whole buffers, so an array that starts inside one is copied out and back.
  struct Detour {
    Address array;
    Address copy;
    int64_t bytes;
    bool returns;
  };

  struct Passed {
    const KernelParameter* parameter;
    ImageView array;
    Argument argument;
  };

  Argument array_for(const KernelParameter& parameter, const KernelArgument& given);
  Argument place(const KernelParameter& parameter, const ImageView& array);

  Device& device_;
  std::vector<Argument> arguments_;
  std::vector<Memory> used_;
  std::vector<Passed> passed_;
  std::vector<Detour> detours_;
};

}  // namespace pixlane::detail
