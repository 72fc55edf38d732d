// Proving a device against the CPU. The cases are drawn from the operators' field lists, so an
// operator joins by being in `Step`.
#pragma once

#include <cstdint>
#include <string>

#include "core/function_ref.h"

namespace pixlane::detail {

class Device;

struct CheckResult {
  std::string name;  ///< An operator, or a way of combining them.
  int64_t cases = 0;
  int64_t refused = 0;    ///< Cases that the device rightly said it cannot do.
  std::string failure{};  ///< The first case that went wrong, or "".
};

/// Calls `report` as each row is finished. The cases are the same every time.
void check_device(Device& device, FunctionRef<void(const CheckResult&)> report);

}  // namespace pixlane::detail
