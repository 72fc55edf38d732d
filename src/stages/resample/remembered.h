// Data sets and videos repeat a few sizes, and a small image's tables cost more than its pixels.
#pragma once

#include <algorithm>
#include <array>
#include <memory>

#include "stages/resample/plan.h"

namespace pixlane::detail {

/// Returns `Tables(from)`, which depends on `request` alone. Each thread remembers its last few of
/// each type, which needs no lock.
template <class Tables, class From>
std::shared_ptr<const Tables> remembered(const ResampleRequest& request, const From& from) {
  constexpr int64_t kLongestRemembered = 8192;
  if (std::max({request.input.height, request.input.width, request.height, request.width}) >
      kLongestRemembered) {
    return std::make_shared<const Tables>(from);
  }
  struct Entry {
    ResampleRequest request;
    std::shared_ptr<const Tables> tables;
  };
  thread_local std::array<Entry, 4> recent;
  auto* found = std::ranges::find_if(
      recent, [&](const Entry& entry) { return entry.tables && entry.request == request; });
  if (found == recent.end()) *--found = {request, std::make_shared<const Tables>(from)};
  std::rotate(recent.begin(), found, found + 1);
  return recent.front().tables;
}

}  // namespace pixlane::detail
