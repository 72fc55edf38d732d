// The searches on a device: a launch for each round, until the queue is empty.
#include <bit>
#include <cmath>

#include "core/numbers.h"
#include "device/device.h"
#include "device/transfer.h"
#include "stages/kernels.h"
#include "stages/paths/paths_job.h"
#include "stages/paths/search.h"

namespace pixlane::detail {
namespace {

/// The host looks at the queue after this many. A multiple of 6 brings both the queues and the
/// rounds back to the first.
constexpr uint32_t kRoundsAtOnce = 48;
constexpr int64_t kGroupsToAUnit = 8;
/// Each takes 16 bytes.
constexpr int64_t kMostItems = int64_t{1} << 28;

struct PathKernels {
  KernelFamily forget{"paths_forget", "stages/paths/forget.cl", {}};
  KernelFamily relax{"paths_relax", "stages/paths/relax.cl", {{"GRID", {0, 1}}}};
};

const PathKernels& path_kernels() {
  // Never destroyed: other threads may still be at work when the process ends.
  static const PathKernels* const all = new PathKernels;
  return *all;
}

template <class T>
void put(std::span<const T> values, const Memory& to) {
  copy_bytes({values.data(), {}}, to->view({}), static_cast<int64_t>(values.size_bytes()));
}

template <class T>
Memory uploaded(Device& device, std::span<const T> values) {
  Memory memory = device.allocate(std::max<int64_t>(static_cast<int64_t>(values.size_bytes()), 8));
  put(values, memory);
  return memory;
}

void* pointer_to(const Memory& memory) { return memory->block().pointer_to(memory->data()); }

/// Every device adds correctly, and only a denormal weight can give a denormal distance.
void check_weights(const Device& device, std::span<const float> weights) {
  const auto is_denormal = [](float weight) { return std::fpclassify(weight) == FP_SUBNORMAL; };
  if (!device.info().exact_floats && std::ranges::any_of(weights, is_denormal)) {
    device.require_exact_floats("paths with denormal weights");
  }
}

class Search {
 public:
  /// As the kernel takes them.
  struct Edges {
    Memory indptr;
    Memory indices;
    Memory data;
    int64_t width;
    bool is_grid;
    float typical_weight;
  };

  Search(Device& device, Edges edges, int64_t most_items, float beyond)
      : device_(device), edges_(std::move(edges)), beyond_(beyond) {
    for (Memory* each : {&distances_, &marks_, queues_.data(), &queues_[1]}) {
      *each = device.allocate(4 * most_items);
    }
    rounds_ = device.allocate(3 * sizeof(Round));
  }

  void run(std::span<const uint32_t> starts, int64_t items, float* distances) {
    const LoadedKernel& forget = device_.programs().kernel(path_kernels().forget.variant({}));
    device_.compute({distances_, marks_}, [&](Driver& driver) {
      const std::array<Argument, 3> arguments{pointer_to(distances_), pointer_to(marks_),
                                              static_cast<uint32_t>(items)};
      driver.launch(Stream::kCompute, forget.kernel, divide_up<int64_t>(items, forget.group_size),
                    forget.group_size, arguments);
    });
    put(starts, queues_[0]);
    std::array<Round, 3> rounds{};
    rounds[0].count = static_cast<uint32_t>(starts.size());
    rounds[0].step = edges_.typical_weight;
    rounds[1].nearest = std::bit_cast<uint32_t>(kUnreached);
    put<Round>(rounds, rounds_);
    for (uint32_t first = 0; rounds[0].count > 0; first += kRoundsAtOnce) {
      relax(first, items);
      copy_bytes(rounds_->view({}), {rounds.data(), {}}, sizeof(rounds));
    }
    copy_bytes(distances_->view({}), {distances, {}}, 4 * items);
  }

 private:
  void relax(uint32_t first, int64_t items) {
    const LoadedKernel& loaded =
        device_.programs().kernel(path_kernels().relax.variant({edges_.is_grid ? 1 : 0}));
    const int group_size = loaded.group_size;
    const int64_t groups = std::min(divide_up<int64_t>(items, group_size),
                                    kGroupsToAUnit * device_.info().compute_units);
    device_.compute(
        {edges_.indptr, edges_.indices, edges_.data, distances_, marks_, queues_[0], queues_[1],
         rounds_},
        [&](Driver& driver) {
          for (uint32_t round = first; round < first + kRoundsAtOnce; ++round) {
            const std::array<Argument, 13> arguments{pointer_to(edges_.indptr),
                                                     pointer_to(edges_.indices),
                                                     pointer_to(edges_.data),
                                                     pointer_to(distances_),
                                                     pointer_to(marks_),
                                                     pointer_to(queues_[round % 2]),
                                                     pointer_to(queues_[1 - round % 2]),
                                                     pointer_to(rounds_),
                                                     round,
                                                     static_cast<uint32_t>(groups * group_size),
                                                     static_cast<uint32_t>(edges_.width),
                                                     std::bit_cast<uint32_t>(edges_.typical_weight),
                                                     std::bit_cast<uint32_t>(beyond_)};
            driver.launch(Stream::kCompute, loaded.kernel, groups, group_size, arguments);
          }
        });
  }

  Device& device_;
  Edges edges_;
  float beyond_;
  Memory distances_;
  Memory marks_;
  std::array<Memory, 2> queues_;
  Memory rounds_;
};

}  // namespace

Families path_families() { return {&path_kernels().forget, &path_kernels().relax}; }

void search_on_device(Device& device, const Graph& graph, std::span<const int32_t> sources,
                      float beyond, float* distances) {
  check_weights(device, graph.data());
  const int64_t width = graph.vertex_count();
  const int64_t room = std::min(
      {kMostItems, device.info().memory_bytes / 64, device.info().max_allocation_bytes / 4});
  const int64_t batch = std::clamp<int64_t>(room / width, 1, std::ssize(sources));
  Search search(
      device,
      {uploaded<int64_t>(device, graph.indptr()), uploaded<int32_t>(device, graph.indices()),
       uploaded<float>(device, graph.data()), width, false, typical_weight(graph)},
      batch * width, beyond);
  for (int64_t first = 0; first < std::ssize(sources); first += batch) {
    std::vector<uint32_t> starts(std::min(batch, std::ssize(sources) - first));
    for (int64_t row = 0; row < std::ssize(starts); ++row) {
      starts[row] = static_cast<uint32_t>(row * width + sources[first + row]);
    }
    search.run(starts, std::ssize(starts) * width, distances + first * width);
  }
}

void search_on_device(Device& device, const Grid& grid, std::span<const int32_t> sources,
                      float beyond, float* distances) {
  const int64_t cells = grid.vertex_count();
  const std::span<const float> weights(grid.halves(), static_cast<size_t>(cells));
  check_weights(device, weights);
  const Memory halves = uploaded(device, weights);
  Search(device, {halves, halves, halves, grid.pitch(), true, typical_weight(grid)}, cells, beyond)
      .run(std::vector<uint32_t>(sources.begin(), sources.end()), cells, distances);
}

}  // namespace pixlane::detail
