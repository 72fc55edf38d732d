// The discrete operators of Meyer, Desbrun, Schroeder and Barr (2003).
#include <numbers>

#include "mesh/neighbours.h"
#include "mesh/vectors.h"

namespace pixlane {

using namespace detail;

namespace {

/// A triangle whose height is less than this share of its length has no angles worth having.
constexpr double kThinnest = 1e-9;

/// What the faces around a vertex add up to.
struct Fan {
  double area = 0;
  double angle = 0;
  Vertex normal{};
  Vertex pull{};  ///< Four times the area times the mean curvature's vector.
};

void add_face(const Mesh& mesh, const Mesh::Face& face, std::vector<Fan>& fans) {
  std::array<Vertex, 3> edges{};  // Each is opposite that corner.
  std::array<double, 3> squares{};
  for (size_t i = 0; i < 3; ++i) {
    edges[i] = minus(mesh.vertices()[face[(i + 2) % 3]], mesh.vertices()[face[(i + 1) % 3]]);
    squares[i] = inner(edges[i], edges[i]);
  }
  if (face[0] == face[1] || face[1] == face[2] || face[2] == face[0]) return;
  const Vertex normal = cross(edges[0], edges[1]);
  const double twice_area = length_of(normal);
  std::array<double, 3> cotangents{};
  for (size_t i = 0; i < 3; ++i) {
    cotangents[i] = -inner(edges[(i + 1) % 3], edges[(i + 2) % 3]);
    // The two ends of an edge of no length share the half turn.
    const bool is_at_point = squares[(i + 1) % 3] == 0 || squares[(i + 2) % 3] == 0;
    fans[face[i]].angle +=
        is_at_point ? std::numbers::pi / 2 : std::atan2(twice_area, cotangents[i]);
  }
  if (twice_area <= kThinnest * (squares[0] + squares[1] + squares[2])) return;
  for (double& each : cotangents) each /= twice_area;
  const bool is_obtuse = cotangents[0] < 0 || cotangents[1] < 0 || cotangents[2] < 0;
  for (size_t i = 0; i < 3; ++i) {
    const size_t next = (i + 1) % 3;
    const size_t last = (i + 2) % 3;
    Fan& fan = fans[face[i]];
    const double voronoi =
        (squares[next] * cotangents[next] + squares[last] * cotangents[last]) / 8;
    const double share = twice_area / (cotangents[i] < 0 ? 4 : 8);
    fan.area += is_obtuse ? share : voronoi;
    add_times(fan.normal, 1, normal);
    add_times(fan.pull, cotangents[next], edges[next]);
    add_times(fan.pull, -cotangents[last], edges[last]);
  }
}

std::vector<Fan> fans_of(const Mesh& mesh) {
  std::vector<Fan> fans(mesh.vertices().size());
  for (const Mesh::Face& face : mesh.faces()) add_face(mesh, face, fans);
  return fans;
}

/// The formulas need a whole fan, so a vertex on the rim takes the mean of its inner neighbours.
void fill_rim(const Neighbours& neighbours, std::vector<double>& values) {
  for (size_t vertex = 0; vertex < values.size(); ++vertex) {
    if (!neighbours.is_on_rim[vertex]) continue;
    double sum = 0;
    int count = 0;
    for (const int32_t other : neighbours.of(vertex)) {
      if (neighbours.is_on_rim[other]) continue;
      sum += values[other];
      ++count;
    }
    values[vertex] = count > 0 ? sum / count : 0;
  }
}

}  // namespace

std::vector<double> Mesh::areas() const {
  std::vector<double> areas;
  areas.reserve(vertices_.size());
  for (const Fan& fan : fans_of(*this)) areas.push_back(fan.area);
  return areas;
}

Curvature Mesh::curvature() const {
  Curvature found;
  for (const Fan& fan : fans_of(*this)) {
    const double mean = std::copysign(length_of(fan.pull), inner(fan.pull, fan.normal)) / 4;
    found.mean.push_back(fan.area > 0 ? mean / fan.area : 0);
    found.gaussian.push_back(fan.area > 0 ? (2 * std::numbers::pi - fan.angle) / fan.area : 0);
  }
  const Neighbours neighbours(*this);
  fill_rim(neighbours, found.mean);
  fill_rim(neighbours, found.gaussian);
  return found;
}

}  // namespace pixlane
