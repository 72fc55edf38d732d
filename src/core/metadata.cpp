#include "core/metadata.h"

#include <cmath>

namespace pixlane::detail {

void Metadata::follow(const Matrix& moved) {
  from_stored = product(moved, from_stored);
  if (resolution[0] == 0) return;
  // Under perspective, no one scale is true of the whole picture.
  if (moved[6] != 0 || moved[7] != 0) {
    resolution = {};
    return;
  }
  // A step of one pixel along each new axis is a step of this length in the old image.
  const Matrix back = inverse(moved);
  const auto along = [&](size_t axis) {
    if (back[3 + axis] == 0) return resolution[0] / std::abs(back[axis]);
    if (back[axis] == 0) return resolution[1] / std::abs(back[3 + axis]);
    return 1 / std::hypot(back[axis] / resolution[0], back[3 + axis] / resolution[1]);
  };
  resolution = {along(0), along(1)};
  if (!std::isnormal(resolution[0]) || !std::isnormal(resolution[1])) resolution = {};
}

double Metadata::pixel_aspect() const {
  const double aspect = resolution[0] / resolution[1];
  return std::isnormal(aspect) && std::abs(aspect - 1) > 0.05 ? aspect : 1;
}

std::array<double, 2> Metadata::dpi() const {
  constexpr double kCentimetresPerInch = 2.54;
  if (unit != 2 && unit != 3) return {};
  const double factor = unit == 2 ? 1 : kCentimetresPerInch;
  return {resolution[0] * factor, resolution[1] * factor};
}

}  // namespace pixlane::detail
