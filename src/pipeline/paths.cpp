#include "pixlane/paths.h"

#include <atomic>
#include <cmath>

#include "core/fail.h"
#include "core/threads.h"
#include "device/registry.h"
#include "pipeline/dispatcher.h"
#include "stages/paths/search.h"

namespace pixlane {

using namespace detail;

namespace {

/// The least float that is more than the limit. A limit is rounded as a distance would be, so that
/// one which is typed as a distance was printed takes that in.
float beyond_limit(double limit) {
  if (std::isnan(limit) || limit < 0) fail("limit is {}; it must be 0 or more", limit);
  if (limit >= std::numeric_limits<float>::max()) return kUnreached;
  return std::nextafter(static_cast<float>(limit), kUnreached);
}

template <class Terrain>
void search_on_host(KernelForm form, const Terrain& terrain, std::span<const int32_t> sources,
                    float beyond, Frontier& frontier, float* distances) {
  form == KernelForm::kReference ? search_reference(terrain, sources, beyond, distances)
                                 : search_on_cpu(terrain, sources, beyond, frontier, distances);
}

template <class T>
T* row_of(Image& rows, int64_t row) {
  return reinterpret_cast<T*>(rows.mutable_view().at(row));
}

Paths find_paths(const Graph& graph, std::span<const int64_t> given, const PathOptions& options) {
  const float beyond = beyond_limit(options.limit);
  const int64_t count = graph.vertex_count();
  if (given.empty()) fail("there are no sources");
  std::vector<int32_t> sources;
  for (const int64_t source : given) {
    if (source < 0 || source >= count) {
      fail("sources[{}] is {}; it must be from 0 to {}", sources.size(), source, count - 1);
    }
    sources.push_back(static_cast<int32_t>(source));
  }
  Device* const device = options.device.empty() ? nullptr : find_device(options.device);
  const KernelForm form = Dispatcher(device, 0).kernel_form();
  const int64_t rows = std::ssize(sources);
  Paths paths{Image({rows, count, 1, DType::kFloat32, Layout::kHw}), {}};
  if (options.predecessors) {
    paths.predecessors = Image({rows, count, 1, DType::kInt32, Layout::kHw});
  }
  if (form == KernelForm::kDevice) {
    search_on_device(*device, graph, sources, beyond, row_of<float>(paths.distances, 0));
  }
  std::atomic<int64_t> next{0};
  parallel_for(std::min<int64_t>(rows, usable_threads(0)), 0, [&](int64_t /*thread*/) {
    Frontier frontier(typical_weight(graph));
    for (int64_t row = next++; row < rows; row = next++) {
      InterruptScope::poll();
      auto* const distances = row_of<float>(paths.distances, row);
      if (form != KernelForm::kDevice) {
        search_on_host(form, graph, {&sources[row], 1}, beyond, frontier, distances);
      }
      if (!options.predecessors) continue;
      find_predecessors(graph, sources[row], distances, row_of<int32_t>(paths.predecessors, row));
    }
  });
  return paths;
}

std::vector<int32_t> cells_of(std::span<const std::array<int64_t, 2>> sources, const Shape& shape,
                              const Grid& grid) {
  if (sources.empty()) fail("there are no sources");
  std::vector<int32_t> cells;
  for (const auto& [y, x] : sources) {
    if (y < 0 || y >= shape.height || x < 0 || x >= shape.width) {
      fail("sources[{}] is ({}, {}); it must be a row and a column from (0, 0) to ({}, {})",
           cells.size(), y, x, shape.height - 1, shape.width - 1);
    }
    cells.push_back(grid.cell_of(y, x));
  }
  std::ranges::sort(cells);
  // NOLINTNEXTLINE(modernize-use-ranges): Clang 14 cannot compile libstdc++'s subrange.
  cells.erase(std::unique(cells.begin(), cells.end()), cells.end());
  return cells;
}

Image find_distances(const ImageView& costs, std::span<const std::array<int64_t, 2>> sources,
                     const GeodesicOptions& options) {
  const float beyond = beyond_limit(options.limit);
  check_image(costs);
  const Shape& shape = costs.shape;
  if (shape.channels != 1) fail("the image is {}; it must have one channel", describe(shape));
  Device* const device = options.device.empty() ? device_of(costs) : find_device(options.device);
  const Grid grid(costs.memory == nullptr && is_packed(costs) ? costs
                                                              : copy_to(nullptr, costs).view());
  const std::vector<int32_t> cells = cells_of(sources, shape, grid);
  const Buffer room(grid.vertex_count() * int64_t{sizeof(float)});
  auto* const distances = reinterpret_cast<float*>(room.data());
  if (const KernelForm form = Dispatcher(device, 0).kernel_form(); form == KernelForm::kDevice) {
    search_on_device(*device, grid, cells, beyond, distances);
  } else {
    Frontier frontier(typical_weight(grid));
    search_on_host(form, grid, cells, beyond, frontier, distances);
  }
  ImageView inside(distances + grid.cell_of(0, 0),
                   {shape.height, shape.width, 1, DType::kFloat32, Layout::kHw});
  inside.strides.row_bytes = grid.pitch() * int64_t{sizeof(float)};
  return copy_to(device_of(costs), inside);
}

}  // namespace

Paths shortest_paths(const Graph& graph, std::span<const int64_t> sources,
                     const PathOptions& options) {
  try {
    return find_paths(graph, sources, options);
  } catch (...) {
    rethrow_about("shortest_paths");
  }
}

Image geodesic_distance(const ImageView& cost_image,
                        std::span<const std::array<int64_t, 2>> sources,
                        const GeodesicOptions& options) {
  try {
    return find_distances(cost_image, sources, options);
  } catch (...) {
    rethrow_about("geodesic_distance");
  }
}

}  // namespace pixlane
