// Operators that sort the window around each pixel.
#pragma once

#include "pixlane/parameters.h"

namespace pixlane {

struct Median {
  Size size = 3;

  static constexpr auto signature() {
    using namespace detail;
    return Signature{
        "median", Role::kFunction,
        "Take each channel's median of a window. Edges repeat, and NaN sorts last.",
        Field{"size", &Median::size, Use::kRequired, "The window's odd sides, up to 1023."}}
        .with(kPicksValues);
  }
  void check() const;
  void lower(detail::Chain& chain) const;
  bool operator==(const Median&) const = default;
};

}  // namespace pixlane
