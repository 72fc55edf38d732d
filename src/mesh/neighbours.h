// Which vertices of a mesh share an edge.
#pragma once

#include <span>
#include <vector>

#include "pixlane/mesh.h"

namespace pixlane::detail {

/// As in `Graph`, with each vertex's in order.
struct Neighbours {
  explicit Neighbours(const Mesh& mesh);

  [[nodiscard]] std::span<const int32_t> of(size_t vertex) const {
    return {indices.begin() + indptr[vertex], indices.begin() + indptr[vertex + 1]};
  }

  std::vector<int32_t> indices;
  std::vector<int64_t> indptr;
  std::vector<bool> is_on_rim;  ///< Whether it has an edge that only one face has.
};

}  // namespace pixlane::detail
