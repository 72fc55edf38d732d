// Arithmetic on a mesh's points.
#pragma once

#include <cmath>

#include "pixlane/mesh.h"

namespace pixlane::detail {

using Vertex = Mesh::Vertex;

inline Vertex minus(const Vertex& a, const Vertex& b) {
  return {a[0] - b[0], a[1] - b[1], a[2] - b[2]};
}
inline double inner(const Vertex& a, const Vertex& b) {
  return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}
inline Vertex cross(const Vertex& a, const Vertex& b) {
  return {a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]};
}
inline double length_of(const Vertex& a) { return std::sqrt(inner(a, a)); }
inline void add_times(Vertex& sum, double times, const Vertex& term) {
  for (size_t i = 0; i < sum.size(); ++i) sum[i] += times * term[i];
}

}  // namespace pixlane::detail
