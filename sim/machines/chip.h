// A machine's modules, wired together, for one run of the clock.
#pragma once

#include <deque>
#include <memory>

#include "machines/machine.h"
#include "modules/barrier.h"

namespace pixlane::sim {

/// A cluster's memory core has only `io` and `waiter`. Without cluster memory, nothing has `move`
/// or `waiter`.
struct Core {
  std::vector<const Unit*> units;
  Memory* memory = nullptr;
  Unit* io = nullptr;      ///< To and from DRAM.
  Unit* move = nullptr;    ///< To and from the cluster's memory.
  Unit* engine = nullptr;  ///< The vector unit, or the array.
  Unit* waiter = nullptr;
};

struct Cluster {
  Core memory_core;
  std::deque<Core> cores;
};

class Chip {
 public:
  /// With a `mapping`, the engines are arrays. It must outlive this.
  Chip(const Machine& machine, int64_t dram_bytes, const Mapping* mapping = nullptr);

  Cycle run(Cycle start, const ClockOptions& options = {});

  [[nodiscard]] Memory& dram() { return dram_; }
  [[nodiscard]] const Port& dram_port() const { return dram_port_; }
  [[nodiscard]] std::deque<Cluster>& clusters() { return clusters_; }

 private:
  template <class Kind, class... Args>
  Kind* add(Args&&... args) {
    auto made = std::make_unique<Kind>(std::forward<Args>(args)...);
    Kind* const module = made.get();
    modules_.push_back(std::move(made));
    return module;
  }
  void add_cluster(const Machine& machine, const Mapping* mapping);

  Memory dram_;
  Port dram_port_;
  std::deque<Cluster> clusters_;
  std::vector<std::unique_ptr<Module>> modules_;
};

}  // namespace pixlane::sim
