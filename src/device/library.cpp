#include "device/library.h"

#include <dlfcn.h>

#include "core/fail.h"

namespace pixlane::detail {

Library::Library(std::string name)
    : name_(std::move(name)), handle_(dlopen(name_.c_str(), RTLD_NOW | RTLD_LOCAL)) {
  if (!loaded()) failure_ = dlerror();  // NOLINT(concurrency-mt-unsafe): each thread has its own.
}

void* Library::address_of(const char* symbol) const { return dlsym(handle_, symbol); }

void Library::fail_for(const char* symbol) const {
  fail<DeviceError>("{} has no function {}; install a newer version", name_, symbol);
}

}  // namespace pixlane::detail
