#include "machines/chip.h"

#include <fmt/core.h>

namespace pixlane::sim {

Chip::Chip(const Machine& machine, int64_t dram_bytes, const Mapping* mapping)
    : dram_("dram", dram_bytes), dram_port_("dram.port", dram_, machine.dram) {
  for (int64_t i = 0; i < machine.clusters; ++i) add_cluster(machine, mapping);
}

void Chip::add_cluster(const Machine& machine, const Mapping* mapping) {
  const size_t number = clusters_.size();
  const std::string name = fmt::format("cluster{}", number);
  Cluster& cluster = clusters_.emplace_back();
  const auto add_memory = [&](Core& core, const std::string& of, int64_t bytes) {
    core.memory = add<Memory>(of + ".memory", bytes);
    core.io = add<DmaQueue>(of + ".io", core.units, dram_port_, number);
    core.memory->add_user(*core.io);
    dram_.add_user(*core.io);
  };
  Core& shared = cluster.memory_core;
  Port* port = nullptr;
  Barrier* barrier = nullptr;
  if (machine.cluster_bytes > 0) {
    add_memory(shared, name, machine.cluster_bytes);
    port = add<Port>(name + ".port", *shared.memory, machine.cluster_port);
    barrier = add<Barrier>(name + ".barrier", machine.barrier_cycles);
    shared.waiter = add<Waiter>(name + ".wait", shared.units, *barrier);
  }
  for (int64_t i = 0; i < machine.cores_per_cluster; ++i) {
    const std::string of = fmt::format("{}.core{}", name, i);
    Core& core = cluster.cores.emplace_back();
    add_memory(core, of, machine.core_bytes);
    if (mapping != nullptr) {
      core.engine = add<ArrayUnit>(of + ".array", core.units, *mapping);
    } else {
      core.engine = add<VectorUnit>(of + ".vector", core.units);
    }
    core.memory->add_user(*core.engine);
    if (port == nullptr) continue;
    core.move = add<DmaQueue>(of + ".move", core.units, *port, size_t{0});
    core.waiter = add<Waiter>(of + ".wait", core.units, *barrier);
    core.memory->add_user(*core.move);
    shared.memory->add_user(*core.move);
  }
}

Cycle Chip::run(Cycle start, const ClockOptions& options) {
  std::vector<Module*> all{&dram_, &dram_port_};
  for (const auto& module : modules_) all.push_back(module.get());
  return run_clock(all, start, options);
}

}  // namespace pixlane::sim
