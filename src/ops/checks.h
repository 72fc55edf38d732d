// Checks that several operators make of their parameters. The caller adds the operator's name.
#pragma once

#include <string_view>

#include "core/fail.h"
#include "core/views.h"
#include "pixlane/parameters.h"

namespace pixlane::detail {

/// A position or a length: from `least` to `kMaxSide`.
inline void check_pixels(std::string_view name, int64_t value, int64_t least) {
  if (value < least) fail("{} is {}; it must be at least {}", name, value, least);
  if (value > kMaxSide) fail<LimitError>("{} is {}; the limit is {}", name, value, kMaxSide);
}

inline void check_size(const Size& size) {
  check_pixels(size.single ? "size" : "the height in size", size.height, 1);
  check_pixels("the width in size", size.width, 1);
}

/// The sides of a window that is centred on a pixel.
inline void check_odd_sides(std::string_view name, const Size& size, int64_t longest) {
  const auto check = [&](std::string_view part, int64_t side) {
    if (side < 1 || side % 2 == 0) {
      fail("{}{} is {}; it must be odd and at least 1", part, name, side);
    }
    if (side > longest) fail<LimitError>("{}{} is {}; the limit is {}", part, name, side, longest);
  };
  check(size.single ? "" : "the height in ", size.height);
  check("the width in ", size.width);
}

inline void check_between(std::string_view name, double value, double least, double most) {
  if (value < least || value > most) {
    fail("{} is {}; it must be from {} to {}", name, value, least, most);
  }
}

inline void check_positive_range(std::string_view name, const Range& range, bool zero_allowed) {
  if (range.low > range.high || range.high <= 0 || range.low < 0 ||
      (range.low == 0 && !zero_allowed)) {
    fail("{} is ({}, {}); it must be two positive numbers, the smaller first", name, range.low,
         range.high);
  }
}

inline void check_probability(double p) { check_between("p", p, 0, 1); }

inline void check_not_negative(std::string_view name, double value) {
  if (value < 0) fail("{} is {}; it must be 0 or more", name, value);
}

inline void check_count(std::string_view name, int64_t value, int64_t least, int64_t most) {
  if (value < least || value > most) {
    fail("{} is {}; it must be from {} to {}", name, value, least, most);
  }
}

inline void check_bytes(std::string_view what, const Shape& image) {
  if (image.dtype == DType::kUint8) return;
  fail("{} needs a uint8 image, but the image is {}; mode 'rgb' reads any file as uint8", what,
       word(image.dtype));
}

inline void check_channels(std::string_view name, const PerChannel& given, int channels) {
  const int64_t count = std::ssize(given.values);
  if (count != 1 && count != channels) {
    fail("{} has {} values but the image has {} channel{}; give one value, or one for each channel",
         name, count, channels, channels == 1 ? "" : "s");
  }
}

}  // namespace pixlane::detail
