// Operators that work from the distribution of an image's levels. They take uint8 and uint16.
#pragma once

#include "pixlane/parameters.h"

namespace pixlane {

struct Histogram {
  static constexpr auto signature() {
    using namespace detail;
    return Signature{"histogram", Role::kMeasure,
                     "Count each channel's pixels at every level: int64, (bins,) or (C, bins)."};
  }
  static void lower(detail::Chain& chain);
  bool operator==(const Histogram&) const = default;
};

struct Equalize {
  Compat compat = Compat::kOpencv;

  static constexpr auto signature() {
    using namespace detail;
    return Signature{"equalize", Role::kFunction,
                     "Spread each channel's levels evenly. Alpha is kept.",
                     Field{"compat", &Equalize::compat, Use::kAddition,
                           "The library whose bytes are reproduced. pillow takes only uint8.",
                           only(Compat::kPillow, Compat::kOpencv)}};
  }
  void lower(detail::Chain& chain) const;
  bool operator==(const Equalize&) const = default;
};

struct Clahe {
  double clip_limit = 2;
  Size grid{8, 8};

  static constexpr auto signature() {
    using namespace detail;
    return Signature{"clahe", Role::kFunction,
                     "Equalise the luminance tile by tile, with a limit on the contrast.",
                     Field{"clip_limit", &Clahe::clip_limit, Use::kOptional,
                           "About the most that contrast is multiplied by. 0 is no limit."},
                     Field{"grid", &Clahe::grid, Use::kOptional, "The rows and columns of tiles."}};
  }
  void check() const;
  void lower(detail::Chain& chain) const;
  bool operator==(const Clahe&) const = default;
};

struct LocalEnhance {
  int64_t window = 3;
  double gain = 4;
  Range mean_range{0, 0.4};
  Range std_range{0.02, 0.4};
  Border border = Border::kReplicate;

  static constexpr auto signature() {
    using namespace detail;
    return Signature{
        "local_enhance",
        Role::kFunction,
        "Brighten the dark, faint detail, by each window's mean and deviation of luminance.",
        Field{"window", &LocalEnhance::window, Use::kOptional, "The window's odd side."},
        Field{"gain", &LocalEnhance::gain, Use::kOptional,
              "What the chosen pixels are multiplied by."},
        Field{"mean_range", &LocalEnhance::mean_range, Use::kOptional,
              "A pixel is chosen if its window's mean is within these multiples of the image's..."},
        Field{"std_range", &LocalEnhance::std_range, Use::kOptional,
              "...and its window's standard deviation within these multiples of the image's."},
        Field{"border", &LocalEnhance::border, Use::kOptional,
              "What lies outside the image. constant is 0."}};
  }
  void check() const;
  void lower(detail::Chain& chain) const;
  bool operator==(const LocalEnhance&) const = default;
};

}  // namespace pixlane
