// Shortest paths in graphs and across images.
//
// A path's length is the float32 sum of its weights from the source on. A distance is the least of
// those, so it is the same on every device. One that is out of reach is infinite.
#pragma once

#include <array>
#include <cstdint>
#include <limits>
#include <span>
#include <string>
#include <vector>

#include "pixlane/image.h"

namespace pixlane {

/// A directed graph in compressed sparse rows, as SciPy has them: the edges from vertex v are
/// those from `indptr[v]` up to `indptr[v + 1]`, to `indices`, with the weights `data`.
class Graph {
 public:
  /// Throws `InvalidArgument`, with the position, for a bad index or a negative or NaN weight.
  Graph(std::vector<float> data, std::vector<int32_t> indices, std::vector<int64_t> indptr);

  [[nodiscard]] int64_t vertex_count() const { return std::ssize(indptr_) - 1; }
  [[nodiscard]] const std::vector<float>& data() const { return data_; }
  [[nodiscard]] const std::vector<int32_t>& indices() const { return indices_; }
  [[nodiscard]] const std::vector<int64_t>& indptr() const { return indptr_; }

 private:
  std::vector<float> data_;
  std::vector<int32_t> indices_;
  std::vector<int64_t> indptr_;
};

/// That of a source, or of a vertex that is out of reach. It is SciPy's.
inline constexpr int32_t kNoPredecessor = -9999;

struct PathOptions {
  double limit = std::numeric_limits<double>::infinity();  ///< What is farther is out of reach.
  bool predecessors = false;
  std::string device{};  ///< Where to search. The default is the CPU.
};

/// Each is on the host, with a row for each source and a column for each vertex.
struct Paths {
  Image distances;     ///< float32.
  Image predecessors;  ///< int32: the vertex before, on a shortest path. Empty unless asked for.
};

Paths shortest_paths(const Graph& graph, std::span<const int64_t> sources,
                     const PathOptions& options = {});

/// The vertices from the source to `target`, by one row of predecessors. It is `target` alone if
/// that is the source, or out of reach.
std::vector<int32_t> trace_path(std::span<const int32_t> predecessors, int64_t target);

struct GeodesicOptions {
  double limit = std::numeric_limits<double>::infinity();
  std::string device{};  ///< The default is where the costs are. The result is there either way.
};

/// Each pixel's float32 distance from the nearest of `sources`, which are rows and columns. A step
/// to one of the eight neighbours costs its length times the mean of the two pixels.
Image geodesic_distance(const ImageView& cost_image,
                        std::span<const std::array<int64_t, 2>> sources,
                        const GeodesicOptions& options = {});

}  // namespace pixlane
