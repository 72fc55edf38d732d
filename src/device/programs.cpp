#include "device/programs.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "device/cache.h"
#include "device/job.h"
#include "pixlane/error.h"

namespace pixlane::detail {

Programs::Programs(Driver& driver, const DeviceInfo& info)
    : driver_(driver),
      group_size_(static_cast<int>(std::bit_floor(
          static_cast<uint64_t>(std::min<int64_t>(info.max_group_size, kLargestGroup))))) {}

Programs::Slot& Programs::slot_of(const Variant& variant) {
  const std::scoped_lock lock(mutex_);
  return slots_[variant];
}

const Kernel& Programs::kernel(const Variant& variant) {
  Slot& slot = slot_of(variant);
  const std::scoped_lock lock(slot.mutex);
  if (!slot.kernel) slot.kernel = build(variant);
  return slot.kernel;
}

bool Programs::has_loaded(const Variant& variant) {
  Slot& slot = slot_of(variant);
  const std::scoped_lock lock(slot.mutex);
  return slot.kernel != nullptr;
}

Kernel Programs::build(const Variant& variant) {
  const std::string entry(variant.family->entry);
  const std::string source = variant.family->source();
  const std::vector<std::string> defines = variant.defines(group_size_);
  const CacheEntry cached(
      cache_folder(), entry,
      fmt::format("{}\n{}\n{}", driver_.compiler(), fmt::join(defines, " "), source));
  if (const std::optional<std::string> binary = cached.read()) {
    try {
      return driver_.load(*binary, entry, group_size_);
    } catch (const DeviceError&) {  // NOLINT(bugprone-empty-catch): a driver may disown old output.
    }
  }
  const std::string binary = driver_.compile(source, defines);
  Kernel kernel = driver_.load(binary, entry, group_size_);
  cached.write(binary);
  return kernel;
}

}  // namespace pixlane::detail
