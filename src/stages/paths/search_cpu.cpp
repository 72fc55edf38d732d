// The searches on the CPU. A pixel's eight edges are three short vectors.
#include <bit>

#include "core/dispatch.h"
#include "stages/paths/search.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "stages/paths/search_cpu.cpp"
#include <hwy/foreach_target.h>

#include "core/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pixlane::detail::HWY_NAMESPACE {
namespace {

void drain_grid(const Grid& grid, Frontier& frontier, float* distances) {
  constexpr float kDiagonal = std::numbers::sqrt2_v<float>;
  // An infinite length makes no edge.
  static constexpr std::array<float, 8> kLengths{kDiagonal, 1,          kDiagonal, kUnreached,
                                                 1,         kUnreached, 1,         kUnreached};
  const hn::CappedTag<float, 4> d;
  const float* const halves = grid.halves();
  const int64_t pitch = grid.pitch();
  std::array<int32_t, 12> steps{};
  for (int i = 0; i < 12; ++i) steps[i] = (i / 4 - 1) * grid.pitch() + i % 4 - 1;
  frontier.drain(
      [&](int32_t cell) {
        for (const int64_t at : {cell - pitch, int64_t{cell}, cell + pitch}) {
          __builtin_prefetch(halves + at);
          __builtin_prefetch(distances + at);
        }
      },
      [&](Reached from) HWY_ATTR {
        if (from.distance > distances[from.vertex]) return;
        uint32_t improved = 0;
#pragma GCC unroll 3
        for (int64_t row = 0; row < 3; ++row) {
          const int64_t at = from.vertex + (row - 1) * pitch - 1;
          const auto weights =
              hn::Mul(hn::LoadU(d, &kLengths[4 * (row % 2)]),
                      hn::Add(hn::Set(d, halves[from.vertex]), hn::LoadU(d, halves + at)));
          const auto through = hn::Add(hn::Set(d, from.distance), weights);
          const auto known = hn::LoadU(d, distances + at);
          const auto is_nearer = hn::Lt(through, known);
          hn::StoreU(hn::IfThenElse(is_nearer, through, known), d, distances + at);
          std::array<uint8_t, 8> bits{};
          hn::StoreMaskBits(d, is_nearer, bits.data());
          improved |= uint32_t{bits[0]} << 4 * row;
        }
        for (; improved != 0; improved &= improved - 1) {
          const int32_t to = from.vertex + steps[std::countr_zero(improved)];
          frontier.add({distances[to], to});
        }
      });
}

}  // namespace
}  // namespace pixlane::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pixlane::detail {
namespace {

/// While `drain` runs, what is unreached has the distance `beyond`, so one test serves for both.
template <class Drain>
void search(std::span<float> distances, std::span<const int32_t> sources, float beyond,
            Frontier& frontier, const Drain& drain) {
  std::ranges::fill(distances, beyond);
  for (const int32_t source : sources) {
    distances[source] = 0;
    frontier.add({0, source});
  }
  drain();
  if (beyond == kUnreached) return;
  for (float& distance : distances) distance = distance < beyond ? distance : kUnreached;
}

void drain_graph(const Graph& graph, Frontier& frontier, float* distances) {
  constexpr int64_t kBatch = 16;
  const int64_t* const indptr = graph.indptr().data();
  const int32_t* const indices = graph.indices().data();
  const float* const data = graph.data().data();
  frontier.drain(
      [&](int32_t vertex) {
        __builtin_prefetch(indices + indptr[vertex]);
        __builtin_prefetch(data + indptr[vertex]);
      },
      [&](Reached from) {
        if (from.distance > distances[from.vertex]) return;
        // Whether an edge helps cannot be predicted, so those that do are gathered without a
        // branch.
        for (int64_t edge = indptr[from.vertex], end = indptr[from.vertex + 1]; edge < end;) {
          std::array<Reached, kBatch> improved;  // NOLINT(cppcoreguidelines-pro-type-member-init)
          size_t count = 0;
          for (const int64_t stop = std::min(edge + kBatch, end); edge < stop; ++edge) {
            const int32_t to = indices[edge];
            // Floats that are not negative are in the order of their bits.
            const auto through = std::bit_cast<uint32_t>(from.distance + data[edge]);
            const auto known = std::bit_cast<uint32_t>(distances[to]);
            improved[count] = {std::bit_cast<float>(through), to};
            count += through < known ? 1 : 0;
            distances[to] = std::bit_cast<float>(std::min(through, known));
          }
          for (const Reached& each : std::span(improved).first(count)) {
            __builtin_prefetch(indptr + each.vertex);
            frontier.add(each);
          }
        }
      });
}

}  // namespace

void search_on_cpu(const Graph& graph, std::span<const int32_t> sources, float beyond,
                   Frontier& frontier, float* distances) {
  search({distances, static_cast<size_t>(graph.vertex_count())}, sources, beyond, frontier,
         [&] { drain_graph(graph, frontier, distances); });
}

void search_on_cpu(const Grid& grid, std::span<const int32_t> sources, float beyond,
                   Frontier& frontier, float* distances) {
  search({distances, static_cast<size_t>(grid.vertex_count())}, sources, beyond, frontier,
         [&] { PIXLANE_KERNEL(drain_grid)(grid, frontier, distances); });
}

}  // namespace pixlane::detail
#endif
