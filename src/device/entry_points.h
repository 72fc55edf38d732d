// Finding the functions of a driver's library.
#pragma once

#include "core/fail.h"
#include "core/os/library.h"

namespace pixlane::detail {

/// Sets `function`, or throws `DeviceError` if the library has no such symbol.
template <class Function>
void require_function(const Library& library, const char* symbol, Function*& function) {
  library.find(symbol, function);
  if (function != nullptr) return;
  fail<DeviceError>("{} has no function {}; install a newer version", library.name(), symbol);
}

}  // namespace pixlane::detail
