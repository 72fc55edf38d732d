#include "modules/dma.h"

#include <algorithm>

#include "core/numbers.h"

namespace pixlane::sim {

using namespace detail;

namespace {

constexpr int64_t kFractions = int64_t{1} << 16;

void copy_rows(const Operation& operation) {
  const Region& from = operation.reads.front();
  for (int64_t i = 0; i < from.rows; ++i) {
    std::copy_n(from.row(i), from.row_bytes, operation.writes.front().row(i));
  }
}

}  // namespace

int64_t cost_of(const Region& region, bool is_written, const PortSpec& spec) {
  const int64_t burst = spec.burst_bytes;
  const auto of_run = [&](int64_t begin, int64_t end) {
    const int64_t touched = divide_up(end, burst) - begin / burst;
    const int64_t whole = std::max<int64_t>(end / burst - divide_up(begin, burst), 0);
    return burst * (touched + (is_written ? touched - whole : 0));
  };
  if (region.rows == 1 || region.pitch == region.row_bytes) {
    return of_run(region.offset, region.end());
  }
  int64_t cost = region.rows * spec.row_overhead_bytes;
  for (int64_t at = region.offset; at < region.end(); at += region.pitch) {
    cost += of_run(at, at + region.row_bytes);
  }
  return cost;
}

size_t Port::add_queue(const Unit& queue, size_t cluster) {
  moving_.resize(std::max(moving_.size(), cluster + 1));
  clients_.push_back({&queue, cluster});
  return clients_.size() - 1;
}

void Port::take(Client& client, Cycle now) {
  const Unit::State& state = client.queue->seen();
  if (!state.is_busy() || client.taken > state.finished) return;
  if (const Cycle ready = state.start + spec_.latency_cycles - 1; now < ready) {
    due_ = std::min(due_, ready);
    return;
  }
  const Operation& operation = client.queue->last_begun();
  const bool is_written = operation.writes.front().memory == &memory_;
  const int64_t cost =
      cost_of((is_written ? operation.writes : operation.reads).front(), is_written, spec_);
  cost_bytes_ += cost;
  client.left = cost * kFractions;
  ++client.taken;
  ++moving_[client.cluster];
  must_share_ = true;
}

void Port::share_out() {
  const auto clusters = static_cast<double>(std::ssize(moving_) - std::ranges::count(moving_, 0));
  for (Client& client : clients_) {
    if (client.served == client.taken) continue;
    const double of_cluster =
        std::min(spec_.bytes_per_cycle / clusters, spec_.cluster_bytes_per_cycle);
    const double share = std::min(of_cluster / static_cast<double>(moving_[client.cluster]),
                                  spec_.queue_bytes_per_cycle);
    client.rate = std::max<int64_t>(static_cast<int64_t>(share * kFractions), 1);
  }
  must_share_ = false;
}

void Port::evaluate(Cycle now) {
  due_ = kNever;
  for (Client& client : clients_) {
    client.left -= client.rate * (now - 1 - last_);  // In the cycles that were skipped.
    take(client, now);
  }
  last_ = now;
  if (must_share_) share_out();
  for (Client& client : clients_) {
    client.left -= client.rate;
    if (client.rate > 0 && client.left > 0) {
      due_ = std::min(due_, now + divide_up(client.left, client.rate));
    }
  }
}

bool Port::commit(Cycle /*now*/) {
  for (Client& client : clients_) {
    if (client.served == client.taken || client.left > 0) continue;
    ++client.served;
    --moving_[client.cluster];
    client.rate = 0;
    must_share_ = true;
  }
  return must_share_;
}

Operation transfer(std::string_view label, int64_t step, const Region& from, const Region& to,
                   bool moves_bytes) {
  Operation operation{label, step, {from}, {to}};
  if (moves_bytes) operation.effect = copy_rows;
  return operation;
}

}  // namespace pixlane::sim
