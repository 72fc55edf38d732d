#include "core/os/library.h"

#include <dlfcn.h>
#include <link.h>

namespace pixlane::detail {

Library::Library(std::string name)
    : name_(std::move(name)), handle_(dlopen(name_.c_str(), RTLD_NOW | RTLD_LOCAL)) {
  if (!loaded()) failure_ = dlerror();  // NOLINT(concurrency-mt-unsafe): each thread has its own.
}

std::filesystem::path Library::file() const {
  const link_map* map = nullptr;
  return dlinfo(handle_, RTLD_DI_LINKMAP, static_cast<void*>(&map)) == 0 ? map->l_name : name_;
}

void* Library::address_of(const char* symbol) const { return dlsym(handle_, symbol); }

std::filesystem::path program_file() {
  std::error_code ignored;
  return std::filesystem::read_symlink("/proc/self/exe", ignored);
}

}  // namespace pixlane::detail
