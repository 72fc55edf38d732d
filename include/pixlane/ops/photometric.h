// The operators of Pillow's ImageOps and ImageEnhance that augmentation policies are made of.
#pragma once

#include "pixlane/parameters.h"

namespace pixlane {

struct Invert {
  static constexpr auto signature() {
    using namespace detail;
    return Signature{"invert", Role::kFunction, "Subtract each value from white. Alpha is kept."};
  }
  static void lower(detail::Chain& chain);
  bool operator==(const Invert&) const = default;
};

struct Posterize {
  int64_t bits = 8;

  static constexpr auto signature() {
    using namespace detail;
    return Signature{"posterize", Role::kFunction,
                     "Keep only the highest bits of each value. Alpha is kept.",
                     Field{"bits", &Posterize::bits, Use::kRequired,
                           "How many bits to keep, from 0 to 16. 0 gives black."}};
  }
  void check() const;
  void lower(detail::Chain& chain) const;
  bool operator==(const Posterize&) const = default;
};

struct Solarize {
  double threshold = 128;

  static constexpr auto signature() {
    using namespace detail;
    return Signature{"solarize", Role::kFunction, "Invert the brighter values. Alpha is kept.",
                     Field{"threshold", &Solarize::threshold, Use::kRequired,
                           "The least value that is inverted, in the image's own range."}};
  }
  void check() const;
  void lower(detail::Chain& chain) const;
  bool operator==(const Solarize&) const = default;
};

struct Autocontrast {
  static constexpr auto signature() {
    using namespace detail;
    return Signature{"autocontrast", Role::kFunction,
                     "Stretch each channel's values to run from black to white. Alpha is kept."};
  }
  static void lower(detail::Chain& chain);
  bool operator==(const Autocontrast&) const = default;
};

struct AdjustSharpness {
  double factor = 1;

  static constexpr auto signature() {
    using namespace detail;
    return Signature{
        "adjust_sharpness", Role::kFunction,
        "Move the inner pixels towards a smoothed copy or away from it. Alpha is kept.",
        Field{"factor", &AdjustSharpness::factor, Use::kRequired,
              "0 gives the smoothed copy, 1 changes nothing, and 2 sharpens."}};
  }
  void check() const;
  void lower(detail::Chain& chain) const;
  bool operator==(const AdjustSharpness&) const = default;
};

}  // namespace pixlane
