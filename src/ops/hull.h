// The nearest point of a convex hull.
#pragma once

#include <array>
#include <span>

namespace pixlane::detail {

using Point = std::array<double, 3>;

/// By the method of Gilbert, Johnson and Keerthi. The hull may be flat, or a line.
Point nearest_in_hull(std::span<const Point> corners, const Point& to);

}  // namespace pixlane::detail
