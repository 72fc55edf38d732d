// Data sets and videos repeat a few sizes, and a small image's tables cost more than its pixels.
#pragma once

#include <algorithm>
#include <memory>

#include "core/recent.h"
#include "stages/resample/plan.h"

namespace pixlane::detail {

/// Returns `Tables(from)`, which depends on `request` alone.
template <class Tables, class From>
std::shared_ptr<const Tables> remembered(const ResampleRequest& request, const From& from) {
  constexpr int64_t kLongestRemembered = 8192;
  if (std::max({request.input.height, request.input.width, request.height, request.width}) >
      kLongestRemembered) {
    return std::make_shared<const Tables>(from);
  }
  return recent<Tables>(request, [&] { return std::make_shared<const Tables>(from); });
}

}  // namespace pixlane::detail
