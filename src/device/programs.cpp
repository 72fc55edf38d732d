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
      largest_group_(static_cast<int>(std::bit_floor(
          static_cast<uint64_t>(std::min<int64_t>(info.max_group_size, kLargestGroup))))) {}

Programs::Slot& Programs::slot_of(const Variant& variant) {
  const std::scoped_lock lock(mutex_);
  return slots_[variant];
}

const LoadedKernel& Programs::kernel(const Variant& variant) {
  Slot& slot = slot_of(variant);
  const std::scoped_lock lock(slot.mutex);
  // A kernel that needs many registers may have a lower limit than its device.
  for (int size = largest_group_; !slot.loaded.kernel; size /= 2) {
    try {
      Kernel kernel = build(std::string(variant.family->entry), variant.family->source(),
                            variant.defines(size), size);
      slot.loaded = {std::move(kernel), size};
    } catch (const GroupTooLarge&) {
      if (size == kSmallestGroup) throw;
    }
  }
  return slot.loaded;
}

const Kernel& Programs::kernel(const std::string& entry, const std::string& source,
                               int group_size) {
  std::unique_lock lock(mutex_);
  Slot& slot = users_slots_[{entry, source, group_size}];
  lock.unlock();
  const std::scoped_lock slot_lock(slot.mutex);
  if (!slot.loaded.kernel) {
    const std::array defines{fmt::format("-DGROUP_SIZE={}", group_size)};
    slot.loaded.kernel = build(entry, source, defines, group_size);
  }
  return slot.loaded.kernel;
}

bool Programs::has_loaded(const Variant& variant) {
  Slot& slot = slot_of(variant);
  const std::scoped_lock lock(slot.mutex);
  return slot.loaded.kernel != nullptr;
}

Kernel Programs::build(const std::string& entry, const std::string& source,
                       std::span<const std::string> defines, int group_size) {
  const CacheEntry cached(
      cache_folder(), entry,
      fmt::format("{}\n{}\n{}", driver_.compiler(), fmt::join(defines, " "), source));
  if (const std::optional<std::string> binary = cached.read()) {
    try {
      return driver_.load(*binary, entry, group_size);
    } catch (const GroupTooLarge&) {
      throw;
    } catch (const DeviceError&) {  // NOLINT(bugprone-empty-catch): a driver may disown old output.
    }
  }
  const std::string binary = driver_.compile(source, defines);
  cached.write(
      binary);  // Even if its groups prove too large, so that no later process compiles it.
  return driver_.load(binary, entry, group_size);
}

}  // namespace pixlane::detail
