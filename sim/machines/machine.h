// The simulator's third layer: a machine as its JSON file describes it.
#pragma once

#include <optional>
#include <span>

#include "modules/array.h"
#include "modules/dma.h"

namespace pixlane::sim {

struct VectorSpec {
  int64_t bytes_per_cycle = 0;
  int64_t startup_cycles = 0;  ///< Of each instruction.
  int64_t gathers_per_cycle = 0;
};

struct Machine {
  /// `changes` are such as "dram.latency_cycles=300". Errors name the field.
  explicit Machine(std::string_view json, std::span<const std::string> changes = {});

  int64_t clusters = 0;
  int64_t cores_per_cluster = 0;
  PortSpec dram;
  int64_t core_bytes = 0;
  int64_t cluster_bytes = 0;  ///< 0 if clusters have no memory. Then the next two do not count.
  PortSpec cluster_port;
  int64_t barrier_cycles = 3;
  std::optional<VectorSpec> vector;
  std::optional<ArraySpec> array;
};

}  // namespace pixlane::sim
