// What a search runs over: a graph, or a grid whose edges are worked out as they are needed.
#pragma once

#include <array>
#include <numbers>
#include <span>

#include "core/buffer.h"
#include "pixlane/paths.h"

namespace pixlane::detail {

inline constexpr float kUnreached = std::numeric_limits<float>::infinity();

/// Half of each pixel's cost, in a frame of infinities. One more value follows, for vectors.
class Grid {
 public:
  /// `costs` is packed, on the host. Throws, with the position, for a negative or NaN cost.
  explicit Grid(const ImageView& costs);

  [[nodiscard]] int32_t pitch() const { return pitch_; }
  [[nodiscard]] int64_t vertex_count() const { return cells_; }
  [[nodiscard]] const float* halves() const { return reinterpret_cast<float*>(halves_.data()); }
  [[nodiscard]] int32_t cell_of(int64_t y, int64_t x) const {
    return static_cast<int32_t>((y + 1) * pitch_ + x + 1);
  }

 private:
  int32_t pitch_;
  int64_t cells_;
  Buffer halves_;
};

/// Calls `visit(to, weight)` for each edge from a vertex.
template <class Visit>
void for_each_edge(const Graph& graph, int32_t from, const Visit& visit) {
  const int32_t* const indices = graph.indices().data();
  const float* const data = graph.data().data();
  for (int64_t edge = graph.indptr()[from], end = graph.indptr()[from + 1]; edge < end; ++edge) {
    visit(indices[edge], data[edge]);
  }
}

template <class Visit>
void for_each_edge(const Grid& grid, int32_t from, const Visit& visit) {
  for (const int dy : {-1, 0, 1}) {
    for (const int dx : {-1, 0, 1}) {
      const int32_t to = from + dy * grid.pitch() + dx;
      const float length = dy != 0 && dx != 0 ? std::numbers::sqrt2_v<float> : 1;
      if (to != from) visit(to, length * (grid.halves()[from] + grid.halves()[to]));
    }
  }
}

/// Roughly the median of the weights that are positive and finite, or 1. It only tunes searches.
float typical_weight(std::span<const float> weights);
inline float typical_weight(const Graph& graph) { return typical_weight(graph.data()); }
inline float typical_weight(const Grid& grid) {
  return 2 * typical_weight({grid.halves(), static_cast<size_t>(grid.vertex_count())});
}

}  // namespace pixlane::detail
