#include "core/fail.h"
#include "stages/paths/search.h"

namespace pixlane {

void detail::find_predecessors(const Graph& graph, int32_t source, const float* distances,
                               int32_t* predecessors) {
  const auto count = static_cast<int32_t>(graph.vertex_count());
  std::fill_n(predecessors, count, kNoPredecessor);
  // The lowest vertex that is strictly nearer, so that there can be no cycle.
  bool has_ties = false;
  for (int32_t from = count; from-- > 0;) {
    const float distance = distances[from];
    if (distance == kUnreached) continue;
    for_each_edge(graph, from, [&](int32_t to, float weight) {
      const float known = distances[to];
      const int is_step = static_cast<int>(distance + weight == known) &
                          static_cast<int>(distance < known) & static_cast<int>(known < kUnreached);
      predecessors[to] ^= -is_step & (from ^ predecessors[to]);  // A branch would be a guess.
      has_ties |= distance + weight == distance;
    });
  }
  if (!has_ties) return;
  // What is left was reached by edges that add nothing, which are followed breadth first.
  std::vector<int32_t> settled{source};
  for (int32_t vertex = 0; vertex < count; ++vertex) {
    if (predecessors[vertex] != kNoPredecessor) settled.push_back(vertex);
  }
  for (size_t i = 0; i < settled.size(); ++i) {
    const int32_t from = settled[i];
    for_each_edge(graph, from, [&](int32_t to, float weight) {
      if (to == source || predecessors[to] != kNoPredecessor || distances[to] == kUnreached) return;
      if (distances[from] + weight != distances[to]) return;
      predecessors[to] = from;
      settled.push_back(to);
    });
  }
}

std::vector<int32_t> trace_path(std::span<const int32_t> predecessors, int64_t target) {
  using detail::fail;
  const int64_t count = std::ssize(predecessors);
  if (target < 0 || target >= count) {
    fail("target is {}; it must be from 0 to {}", target, count - 1);
  }
  std::vector<int32_t> path{static_cast<int32_t>(target)};
  for (int32_t before = predecessors[target]; before >= 0; before = predecessors[before]) {
    if (before >= count) fail("predecessors[{}] is {}, which is no vertex", path.back(), before);
    if (std::ssize(path) == count) fail("the predecessors of {} go round in a circle", target);
    path.push_back(before);
  }
  std::ranges::reverse(path);
  return path;
}

}  // namespace pixlane
