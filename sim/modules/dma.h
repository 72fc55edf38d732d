// Strided transfers, and the bandwidth that they share.
//
// A transfer takes its port's latency, and then its cost in bytes at its share of the bandwidth.
#pragma once

#include "modules/unit.h"

namespace pixlane::sim {

struct PortSpec {
  double bytes_per_cycle = 0;
  double cluster_bytes_per_cycle = 0;  ///< The most for one cluster's queues together.
  double queue_bytes_per_cycle = 0;
  int64_t latency_cycles = 2;  ///< At least one to ask, and one to be told.
  int64_t burst_bytes = 1;
  int64_t row_overhead_bytes = 0;  ///< What each row of a transfer with gaps costs besides.
};

/// Whole bursts. One that is only partly written must be read first.
int64_t cost_of(const Region& region, bool is_written, const PortSpec& spec);

/// The way into a memory. Clusters that are moving bytes get equal shares, as do a cluster's
/// queues.
class Port final : public Module {
 public:
  Port(std::string name, const Memory& memory, const PortSpec& spec)
      : Module(std::move(name)), memory_(memory), spec_(spec) {}

  /// Returns the queue's number here.
  size_t add_queue(const Unit& queue, size_t cluster);
  /// How many of that queue's transfers it has finished.
  [[nodiscard]] size_t served(size_t queue) const { return clients_[queue].served; }
  [[nodiscard]] int64_t cost_bytes() const { return cost_bytes_; }

  void evaluate(Cycle now) override;
  bool commit(Cycle now) override;
  [[nodiscard]] Cycle due() const override { return due_; }

 private:
  struct Client {
    const Unit* queue;
    size_t cluster;
    size_t served = 0;
    size_t taken = 0;
    int64_t left = 0;  ///< This and `rate` are in fractions of a byte.
    int64_t rate = 0;
  };

  void take(Client& client, Cycle now);
  void share_out();

  const Memory& memory_;
  PortSpec spec_;
  std::vector<Client> clients_;
  std::vector<int64_t> moving_;  // In each cluster.
  bool must_share_ = false;
  Cycle last_ = 0;
  Cycle due_ = kNever;
  int64_t cost_bytes_ = 0;
};

/// Each operation reads one region and writes another of the same rows. One is at the port.
class DmaQueue final : public Unit {
 public:
  DmaQueue(std::string name, std::vector<const Unit*>& core, Port& port, size_t cluster)
      : Unit(std::move(name), core), port_(port), number_(port.add_queue(*this, cluster)) {}

 protected:
  bool advance(const Operation& /*operation*/, Cycle /*start*/, Cycle /*now*/) override {
    return port_.served(number_) > seen().finished;
  }

 private:
  const Port& port_;
  size_t number_;
};

/// An operation for such a queue.
Operation transfer(std::string_view label, int64_t step, const Region& from, const Region& to,
                   bool moves_bytes = true);

}  // namespace pixlane::sim
