// The searches. Each fills a row of `vertex_count()` distances, and reaches only what is nearer
// than `beyond`.
//
// Float addition never decreases a sum of weights and keeps order, so the least float32 sums are
// one fixed point, whatever order the edges are tried in. That leaves each back end free: the CPU
// uses a ring of buckets (frontier.h), and devices relax whole frontiers (relax.cl). Predecessors
// would depend on the order, so they are chosen afterwards, on the host, from the distances alone.
#pragma once

#include <queue>

#include "stages/paths/frontier.h"
#include "stages/paths/terrain.h"

namespace pixlane::detail {

class Device;

/// The oracle: Dijkstra's method with a plain heap.
template <class Terrain>
void search_reference(const Terrain& terrain, std::span<const int32_t> sources, float beyond,
                      float* distances) {
  std::fill_n(distances, terrain.vertex_count(), kUnreached);
  std::priority_queue<Reached> heap;
  for (const int32_t source : sources) heap.push({0, source});
  while (!heap.empty()) {
    const Reached next = heap.top();
    heap.pop();
    if (distances[next.vertex] < kUnreached) continue;
    distances[next.vertex] = next.distance;
    for_each_edge(terrain, next.vertex, [&](int32_t to, float weight) {
      if (next.distance + weight < beyond) heap.push({next.distance + weight, to});
    });
  }
}

void search_on_cpu(const Graph& graph, std::span<const int32_t> sources, float beyond,
                   Frontier& frontier, float* distances);
void search_on_cpu(const Grid& grid, std::span<const int32_t> sources, float beyond,
                   Frontier& frontier, float* distances);

/// A row for each source.
void search_on_device(Device& device, const Graph& graph, std::span<const int32_t> sources,
                      float beyond, float* distances);
/// One row for them all, which are distinct.
void search_on_device(Device& device, const Grid& grid, std::span<const int32_t> sources,
                      float beyond, float* distances);

/// Chooses among equally short paths by the distances alone, so that every search gives the same.
void find_predecessors(const Graph& graph, int32_t source, const float* distances,
                       int32_t* predecessors);

}  // namespace pixlane::detail
