// Shortest paths on every instruction set and device, against Dijkstra's method with a plain heap.
#include <cmath>

#include "conformance.h"
#include "core/fail.h"
#include "core/views.h"
#include "device/registry.h"

namespace pixlane::test {
namespace {

using namespace detail;

constexpr float kWall = std::numeric_limits<float>::infinity();
constexpr double kNoLimit = std::numeric_limits<double>::infinity();

constexpr int64_t kKinds = 4;

/// Some kinds have ties, and some weights that are far too short or too long for the buckets. The
/// last has denormal ones, which a device may refuse.
float any_weight(int64_t kind, Dice& dice) {
  if (kind == 0) return static_cast<float>(dice.between(0, 3));
  if (kind == 1) return static_cast<float>(dice.between(1, 1000)) / 77;
  if (kind == 2) return std::ldexp(1.3F, static_cast<int>(dice.between(-20, 20)));
  return dice.pick({0.0F, -0.0F, 1e-42F, 1.0F, 1.0F, 1.5F, 1e9F, 2e38F, kWall});
}

Graph any_graph(int64_t count, int64_t kind, Dice& dice) {
  const auto reach = dice.pick<int64_t>({20, count});
  std::vector<float> data;
  std::vector<int32_t> indices;
  std::vector<int64_t> indptr{0};
  for (int64_t vertex = 0; vertex < count; ++vertex) {
    for (int64_t left = dice.between(0, dice.one_in(50) ? 40 : 6); left > 0; --left) {
      data.push_back(any_weight(kind, dice));
      indices.push_back(static_cast<int32_t>((vertex + dice.between(0, reach)) % count));
    }
    indptr.push_back(std::ssize(data));
  }
  return {data, indices, indptr};
}

/// `run(device)` must give the reference's bytes.
void expect_as_reference(std::span<Device* const> devices, const auto& run) {
  const Image expected = [&] {
    const IsaScope scope(Isa::kReference);
    return run("cpu");
  }();
  for (const Device* device : devices) {
    const IsaScope scope(device == nullptr ? std::get<Isa>(Conformance::GetParam()) : active_isa());
    try {
      EXPECT_TRUE(same_pixels(run(std::string(name_of(device))), expected));
    } catch (const UnsuitedSample&) {
      EXPECT_FALSE(find_device(name_of(device))->info().exact_floats);
    }
  }
}

double any_limit(Dice& dice) { return dice.pick({0.0, 4.0, 33.3, 1e300, 1e300, 1e300}); }

void compare_on_graph(std::span<Device* const> devices, int64_t count, int64_t kind, double limit,
                      Dice& dice) {
  const Graph graph = any_graph(count, kind, dice);
  std::vector<int64_t> sources(dice.between(1, 4));
  for (int64_t& source : sources) source = dice.between(0, count - 1);
  expect_as_reference(devices, [&](const std::string& device) {
    return shortest_paths(graph, sources, {limit, false, device}).distances;
  });
}

void compare_on_grid(std::span<Device* const> devices, const Shape& shape, int64_t kind,
                     double limit, Dice& dice) {
  Image costs(shape);
  for (float& cost :
       std::span(reinterpret_cast<float*>(costs.data()), shape.height * shape.width)) {
    cost = any_weight(kind, dice);
  }
  std::vector<std::array<int64_t, 2>> sources(dice.between(1, 3));
  for (auto& source : sources) {
    source = {dice.between(0, shape.height - 1), dice.between(0, shape.width - 1)};
  }
  expect_as_reference(devices, [&](const std::string& device) {
    return geodesic_distance(costs, sources, {limit, device});
  });
}

TEST_P(Conformance, ShortestPaths) {
  Dice dice(1);
  for (int i = 0; i < 40; ++i) {
    compare_on_graph(devices, dice.side(1500), i % kKinds, any_limit(dice), dice);
  }
}

TEST_P(Conformance, GeodesicDistances) {
  Dice dice(2);
  for (int i = 0; i < 40; ++i) {
    compare_on_grid(devices, {dice.side(60), dice.side(90), 1, DType::kFloat32}, i % kKinds,
                    any_limit(dice), dice);
  }
}

TEST_P(Conformance, EveryKernelOfPaths) {
  Dice dice(3);
  for (int64_t kind = 0; kind < kKinds; ++kind) {
    compare_on_graph(devices, 70, kind, kNoLimit, dice);
    compare_on_grid(devices, {13, 20, 1, DType::kFloat32}, kind, kNoLimit, dice);
  }
  // Paths find their device by name, so Oclgrind's trusted twin has run nothing.
  for (const Device* device : devices) {
    if (device == nullptr) continue;
    for (const Variant& variant : variants_of(path_families())) {
      EXPECT_TRUE(find_device(name_of(device))->programs().has_loaded(variant)) << variant.name();
    }
  }
}

TEST(Paths, PredecessorsLeadBackAtTheDistance) {
  Dice dice(4);
  for (int i = 0; i < 200; ++i) {
    const Graph graph = any_graph(dice.side(100), i % kKinds, dice);
    const int64_t source = dice.between(0, graph.vertex_count() - 1);
    const Paths paths = shortest_paths(graph, {&source, 1}, {any_limit(dice), true});
    const std::span before(reinterpret_cast<const int32_t*>(paths.predecessors.data()),
                           graph.vertex_count());
    const auto distance = [&](int64_t vertex) {
      return value_at<float>(paths.distances, 0, vertex, 0);
    };
    for (int32_t to = 0; to < graph.vertex_count(); ++to) {
      ASSERT_EQ(before[to] == kNoPredecessor, to == source || distance(to) == kWall) << i;
      if (before[to] == kNoPredecessor) continue;
      EXPECT_EQ(trace_path(before, to).front(), source);
      float least = kWall;
      for (int64_t edge = graph.indptr()[before[to]]; edge < graph.indptr()[before[to] + 1];
           ++edge) {
        if (graph.indices()[edge] == to) {
          least = std::min(least, distance(before[to]) + graph.data()[edge]);
        }
      }
      EXPECT_EQ(least, distance(to));
    }
  }
}

}  // namespace
}  // namespace pixlane::test
