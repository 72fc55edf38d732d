// Where each gray of an image falls among the levels that a device has.
#pragma once

#include <span>
#include <vector>

#include "pixlane/ops/halftone.h"

namespace pixlane::detail {

inline constexpr size_t kMostCurvePoints = 4096;

/// A measured curve, with grays and measurements both from 0 for black to 1 for white. It never
/// falls: measurements that are out of order are averaged.
class Response {
 public:
  /// Throws if the points do not make such a curve.
  explicit Response(std::vector<std::array<double, 2>> points);

  [[nodiscard]] double look_of(double gray) const;
  [[nodiscard]] double gray_for(double look) const;

 private:
  std::vector<double> grays_;
  std::vector<double> looks_;
};

/// sRGB's transfer function and its inverse, from 0 to 1.
double light_of(double encoded);
double encoded_of(double light);

/// How many bits of a position are left for the way between two levels.
int position_bits(size_t levels);

/// For each value up to `white`, its position among the rising `levels`, which are bytes.
std::vector<int32_t> positions_among(std::span<const int> levels, const Tone& tone, int white);

}  // namespace pixlane::detail
