#include "ops/hull.h"

#include <algorithm>
#include <optional>

namespace pixlane::detail {
namespace {

constexpr int kMostSteps = 64;

double dot(const Point& a, const Point& b) { return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]; }

Point plus(const Point& a, double times, const Point& b) {
  return {a[0] + times * b[0], a[1] + times * b[1], a[2] + times * b[2]};
}

struct Simplex {
  std::array<Point, 4> corners{};
  size_t count = 0;
};

/// The origin's foot on the simplex, unless that is outside it or the simplex is degenerate.
std::optional<Point> foot_on(const Simplex& simplex) {
  const size_t edges = simplex.count - 1;
  const Point& first = simplex.corners[0];
  const auto edge = [&](size_t i) { return plus(simplex.corners[i + 1], -1, first); };
  std::array<std::array<double, 4>, 3> rows{};  // The normal equations.
  for (size_t i = 0; i < edges; ++i) {
    for (size_t j = 0; j < edges; ++j) rows[i][j] = dot(edge(i), edge(j));
    rows[i][3] = -dot(edge(i), first);
  }
  for (size_t i = 0; i < edges; ++i) {
    if (rows[i][i] <= 1e-12 * dot(edge(i), edge(i))) return std::nullopt;
    for (size_t other = 0; other < edges; ++other) {
      const double times = other == i ? 0 : rows[other][i] / rows[i][i];
      for (size_t j = 0; j < 4; ++j) rows[other][j] -= times * rows[i][j];
    }
  }
  Point foot = first;
  double left = 1;
  for (size_t i = 0; i < edges; ++i) {
    const double share = rows[i][3] / rows[i][i];
    left -= share;
    if (share < 0 || left < 0) return std::nullopt;
    foot = plus(foot, share, edge(i));
  }
  return foot;
}

}  // namespace

Point nearest_in_hull(std::span<const Point> corners, const Point& to) {
  Simplex simplex{{plus(corners.front(), -1, to)}, 1};
  Point nearest = simplex.corners[0];
  for (int step = 0; step < kMostSteps && simplex.count < 4; ++step) {
    const auto along = [&](const Point& corner) { return dot(corner, nearest); };
    const Point next = plus(*std::ranges::min_element(corners, {}, along), -1, to);
    if (dot(nearest, nearest) - dot(next, nearest) < 1e-6) break;
    const Simplex last = simplex;
    for (size_t kept = 0; kept < size_t{1} << last.count; ++kept) {
      Simplex face{{next}, 1};
      for (size_t i = 0; i < last.count; ++i) {
        if ((kept >> i & 1) != 0) face.corners[face.count++] = last.corners[i];
      }
      if (const auto foot = foot_on(face); foot && dot(*foot, *foot) < dot(nearest, nearest)) {
        nearest = *foot;
        simplex = face;
      }
    }
  }
  return plus(to, 1, nearest);
}

}  // namespace pixlane::detail
