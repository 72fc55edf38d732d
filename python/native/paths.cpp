// The package has made each array contiguous, and of the type that is asked for here.
#include "paths.h"

#include <nanobind/stl/array.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <optional>

#include "arrays.h"
#include "core/fail.h"
#include "core/text.h"
#include "interpreter.h"
#include "pixlane/mesh.h"

namespace pixlane::python {
namespace {

using namespace nb::literals;

template <class T>
using Values = nb::ndarray<const T, nb::c_contig, nb::device::cpu>;

template <class Item, class T>
std::vector<Item> items_of(const Values<T>& values) {
  const auto* const first = reinterpret_cast<const Item*>(values.data());
  const size_t count = values.nbytes() / sizeof(Item);
  return {first, first + count};
}

/// A copy, with a row for each item if that is several values.
template <class Item>
nb::object array_of(const std::vector<Item>& items, DType dtype) {
  const auto count = static_cast<int64_t>(items.size());
  const auto each = static_cast<int64_t>(sizeof(Item)) / size_of(dtype);
  Image storage({1, std::max<int64_t>(count * each * size_of(dtype), 1)});
  std::ranges::copy(std::as_bytes(std::span(items)), storage.data());
  const Axes axes{.count = each > 1 ? 2U : 1U, .lengths = {count, each}, .dtype = dtype};
  return to_array(storage, axes.stored_in(storage));
}

nb::tuple find_paths(const Values<float>& data, const Values<int32_t>& indices,
                     const Values<int64_t>& indptr, const Values<int64_t>& sources, double limit,
                     bool predecessors, const std::string& device) {
  Paths paths;
  without_gil([&] {
    const Graph graph(items_of<float>(data), items_of<int32_t>(indices), items_of<int64_t>(indptr));
    paths = shortest_paths(graph, {sources.data(), sources.size()}, {limit, predecessors, device});
  });
  return nb::make_tuple(to_array(paths.distances),
                        predecessors ? to_array(paths.predecessors) : nb::none());
}

nb::object find_distances(nb::handle costs, const Values<int64_t>& sources, double limit,
                          const std::string& device) {
  const Borrowed image = Borrowed::image(costs);
  Image distances;
  without_gil([&] {
    distances =
        geodesic_distance(image.view(), items_of<std::array<int64_t, 2>>(sources), {limit, device});
  });
  return to_array(distances);
}

template <class Make>
auto made_without_gil(const Make& make) {
  std::optional<decltype(make())> made;
  without_gil([&] { made.emplace(make()); });
  return std::move(made).value();  // NOLINT(bugprone-unchecked-optional-access): or it has thrown.
}

nb::tuple graph_of(const Mesh& mesh, double weight, const std::string& avoid,
                   const Values<double>& values) {
  const auto& words = detail::kWords<Avoid>;
  const auto* const found = std::ranges::find(words, avoid);
  if (found == words.end()) {
    detail::fail("avoid is {}; {}", detail::quote(avoid), detail::suggest(avoid, words));
  }
  const Graph graph = made_without_gil([&] {
    return mesh.graph(
        {weight, static_cast<Avoid>(found - words.begin()), items_of<double>(values)});
  });
  return nb::make_tuple(array_of(graph.data(), DType::kFloat32),
                        array_of(graph.indices(), DType::kInt32),
                        array_of(graph.indptr(), DType::kInt64));
}

}  // namespace

void bind_paths(nb::module_& module) {
  module.def("shortest_paths", find_paths);
  module.def("geodesic_distance", find_distances, "costs"_a.none(), "sources"_a, "limit"_a,
             "device"_a);
  module.def("trace_path", [](const Values<int32_t>& predecessors, int64_t target) {
    return array_of(trace_path({predecessors.data(), predecessors.size()}, target), DType::kInt32);
  });
  nb::class_<Mesh>(module, "Mesh")
      .def_static("of",
                  [](const Values<double>& vertices, const Values<int32_t>& faces) {
                    return Mesh(items_of<Mesh::Vertex>(vertices), items_of<Mesh::Face>(faces));
                  })
      .def_static(
          "load",
          [](nb::handle path) {
            const std::filesystem::path name = to_path(path);
            return made_without_gil([&] { return Mesh::load(name); });
          },
          "path"_a.none())
      .def("vertices", [](const Mesh& self) { return array_of(self.vertices(), DType::kFloat64); })
      .def("faces", [](const Mesh& self) { return array_of(self.faces(), DType::kInt32); })
      .def("areas", [](const Mesh& self) { return array_of(self.areas(), DType::kFloat64); })
      .def("curvature",
           [](const Mesh& self) {
             const Curvature found = made_without_gil([&] { return self.curvature(); });
             return nb::make_tuple(array_of(found.mean, DType::kFloat64),
                                   array_of(found.gaussian, DType::kFloat64));
           })
      .def("graph", graph_of);
}

}  // namespace pixlane::python
