// Where a cluster's cores wait for each other.
#pragma once

#include <algorithm>
#include <utility>

#include "modules/unit.h"

namespace pixlane::sim {

/// Its members go on `cycles` after the last of them comes. That is at least 3: to come, to be seen
/// and to be told.
class Barrier final : public Module {
 public:
  Barrier(std::string name, Cycle cycles) : Module(std::move(name)), cycles_(cycles) {}

  void add_member(const Unit& unit) { members_.push_back(&unit); }
  [[nodiscard]] size_t openings() const { return openings_; }

  void evaluate(Cycle /*now*/) override {
    const auto has_come = [&](const Unit* unit) {
      return unit->seen().is_busy() && unit->seen().finished == openings_;
    };
    if (due_ != kNever || !std::ranges::all_of(members_, has_come)) return;
    const auto start_of = [](const Unit* unit) { return unit->seen().start; };
    due_ = start_of(std::ranges::max(members_, {}, start_of)) + cycles_ - 2;
  }
  bool commit(Cycle now) override {
    if (now != due_) return false;
    due_ = kNever;
    ++openings_;
    return true;
  }
  [[nodiscard]] Cycle due() const override { return due_; }

 private:
  Cycle cycles_;
  std::vector<const Unit*> members_;
  size_t openings_ = 0;
  Cycle due_ = kNever;
};

/// Each of its operations is a wait at the barrier.
class Waiter final : public Unit {
 public:
  Waiter(std::string name, std::vector<const Unit*>& core, Barrier& barrier)
      : Unit(std::move(name), core), barrier_(barrier) {
    barrier.add_member(*this);
  }

 protected:
  bool advance(const Operation& /*operation*/, Cycle /*start*/, Cycle /*now*/) override {
    return barrier_.openings() > seen().finished;
  }

 private:
  const Barrier& barrier_;
};

}  // namespace pixlane::sim
