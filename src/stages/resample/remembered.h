// Data sets and videos repeat a few sizes, and a small image's tables cost more than its pixels.
#pragma once

#include <algorithm>
#include <memory>
#include <tuple>

#include "core/recent.h"
#include "stages/resample/plan.h"

namespace pixlane::detail {

/// Returns `Tables(from, options...)`, which depends on `request` and `options` alone.
template <class Tables, class From, class... Options>
std::shared_ptr<const Tables> remembered(const ResampleRequest& request, const From& from,
                                         Options... options) {
  const auto make = [&] { return std::make_shared<const Tables>(from, options...); };
  constexpr int64_t kLongestRemembered = 8192;
  if (std::max({request.input.height, request.input.width, request.height, request.width}) >
      kLongestRemembered) {
    return make();
  }
  return recent<Tables>(std::tuple(request, options...), make);
}

}  // namespace pixlane::detail
