// Surfaces of triangles: their curvature, and graphs for finding paths on them.
#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <string_view>
#include <vector>

#include "pixlane/parameters.h"
#include "pixlane/paths.h"

namespace pixlane {

/// Each has a value for each vertex.
struct Curvature {
  /// Positive where the surface is convex, seen from where its faces run anticlockwise.
  std::vector<double> mean;
  std::vector<double> gaussian;
};

/// Which curvature costs: any, positive or negative.
enum class Avoid : uint8_t { kBends, kRidges, kValleys };

namespace detail {
template <>
inline constexpr auto kWords<Avoid> =
    std::to_array<std::string_view>({"bends", "ridges", "valleys"});
}  // namespace detail

/// An edge weighs its length times 1 + `curvature_weight` * the mean cost of its two ends.
struct GraphOptions {
  double curvature_weight = 0;
  Avoid avoid = Avoid::kBends;
  std::vector<double> values{};  ///< In place of the mean curvature, one for each vertex.
};

class Mesh {
 public:
  using Vertex = std::array<double, 3>;
  using Face = std::array<int32_t, 3>;

  /// Throws `InvalidArgument`, with the position, for a bad index or a coordinate that is not
  /// finite.
  Mesh(std::vector<Vertex> vertices, std::vector<Face> faces);
  /// Reads a FreeSurfer surface, an OBJ or a PLY file, whatever its name. Polygons become
  /// triangles.
  static Mesh load(const std::filesystem::path& path);

  [[nodiscard]] const std::vector<Vertex>& vertices() const { return vertices_; }
  [[nodiscard]] const std::vector<Face>& faces() const { return faces_; }

  /// Each vertex's share of the surface: its mixed Voronoi area.
  [[nodiscard]] std::vector<double> areas() const;
  [[nodiscard]] Curvature curvature() const;
  /// Each edge, both ways.
  [[nodiscard]] Graph graph(const GraphOptions& options = {}) const;

 private:
  std::vector<Vertex> vertices_;
  std::vector<Face> faces_;
};

}  // namespace pixlane
