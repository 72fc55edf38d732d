#include "pixlane/mesh.h"

#include <algorithm>
#include <numeric>

#include "core/fail.h"
#include "mesh/neighbours.h"
#include "mesh/vectors.h"

namespace pixlane {

using namespace detail;

namespace {

/// So that squares of areas, and float32 sums of lengths, stay finite.
constexpr double kLargestCoordinate = 1e30;

std::vector<double> costs_of(const Mesh& mesh, const GraphOptions& options) {
  const size_t count = mesh.vertices().size();
  if (!std::isfinite(options.curvature_weight) || options.curvature_weight < 0) {
    fail("curvature_weight is {}; it must be finite, and 0 or more", options.curvature_weight);
  }
  std::vector<double> costs = options.values;
  if (options.curvature_weight == 0 && (!costs.empty() || options.avoid != Avoid::kBends)) {
    fail("avoid and values do nothing without a curvature_weight");
  }
  if (costs.empty()) {
    costs = options.curvature_weight > 0 ? mesh.curvature().mean : std::vector<double>(count);
  }
  if (costs.size() != count) {
    fail("values has {} numbers, but there are {} vertices", costs.size(), count);
  }
  for (size_t i = 0; i < count; ++i) {
    if (!std::isfinite(costs[i])) fail("values[{}] is {}; it must be finite", i, costs[i]);
    costs[i] = std::max(options.avoid == Avoid::kValleys ? 0 : costs[i],
                        options.avoid == Avoid::kRidges ? 0 : -costs[i]);
  }
  return costs;
}

}  // namespace

Neighbours::Neighbours(const Mesh& mesh)
    : indptr(mesh.vertices().size() + 1), is_on_rim(mesh.vertices().size()) {
  for (const Mesh::Face& face : mesh.faces()) {
    for (const int32_t vertex : face) indptr[vertex] += 2;
  }
  std::inclusive_scan(indptr.begin(), indptr.end(), indptr.begin());
  std::vector<int32_t> all(indptr.back());
  for (const Mesh::Face& face : mesh.faces()) {
    for (size_t corner = 0; corner < 3; ++corner) {
      all[--indptr[face[corner]]] = face[(corner + 1) % 3];
      all[--indptr[face[corner]]] = face[(corner + 2) % 3];
    }
  }
  indices.reserve(all.size() / 2);
  for (int32_t vertex = 0; vertex < std::ssize(is_on_rim); ++vertex) {
    const std::span own(all.begin() + indptr[vertex], all.begin() + indptr[vertex + 1]);
    std::ranges::sort(own);
    indptr[vertex] = std::ssize(indices);
    for (auto first = own.begin(); first != own.end();) {
      const auto end = std::upper_bound(first, own.end(), *first);
      if (*first != vertex) indices.push_back(*first);
      if (end - first == 1) is_on_rim[vertex] = true;
      first = end;
    }
  }
  indptr.back() = std::ssize(indices);
}

Mesh::Mesh(std::vector<Vertex> vertices, std::vector<Face> faces)
    : vertices_(std::move(vertices)), faces_(std::move(faces)) {
  const int64_t count = std::ssize(vertices_);
  if (count == 0) fail("the mesh has no vertices");
  if (faces_.empty()) fail("the mesh has {} vertices, but no faces", count);
  if (count > INT32_MAX) fail<LimitError>("the mesh has {} vertices; the limit is 2^31 - 1", count);
  for (int64_t i = 0; i < count; ++i) {
    for (const double coordinate : vertices_[i]) {
      if (std::abs(coordinate) <= kLargestCoordinate) continue;
      fail("vertex {} has the coordinate {}; it must be finite, and within 1e30", i, coordinate);
    }
  }
  for (size_t i = 0; i < faces_.size(); ++i) {
    for (const int32_t vertex : faces_[i]) {
      if (vertex >= 0 && vertex < count) continue;
      fail("face {} has the vertex {}; it must be from 0 to {}", i, vertex, count - 1);
    }
  }
}

Graph Mesh::graph(const GraphOptions& options) const {
  const std::vector<double> costs = costs_of(*this, options);
  Neighbours neighbours(*this);
  std::vector<float> weights;
  weights.reserve(neighbours.indices.size());
  for (size_t from = 0; from < vertices_.size(); ++from) {
    for (const int32_t to : neighbours.of(from)) {
      const double weight = length_of(minus(vertices_[to], vertices_[from])) *
                            (1 + options.curvature_weight * (costs[from] + costs[to]) / 2);
      weights.push_back(static_cast<float>(weight));
    }
  }
  return {std::move(weights), std::move(neighbours.indices), std::move(neighbours.indptr)};
}

}  // namespace pixlane
