// Keeping tables that cost more to make than a small image costs to process.
#pragma once

#include <algorithm>
#include <array>
#include <memory>

#include "core/os/thread.h"

namespace pixlane::detail {

/// Returns `make()`, which depends on `key` alone. Each thread remembers its last few of each type,
/// which needs no lock.
template <class Made, class Key, class Make>
std::shared_ptr<const Made> recent(const Key& key, const Make& make) {
  struct Entry {
    Key key;
    std::shared_ptr<const Made> made;
  };
  auto& entries = per_thread<std::array<Entry, 4>>();
  auto* found = std::ranges::find_if(
      entries, [&](const Entry& entry) { return entry.made && entry.key == key; });
  if (found == entries.end()) *--found = {key, make()};
  std::rotate(entries.begin(), found, found + 1);
  return entries.front().made;
}

}  // namespace pixlane::detail
