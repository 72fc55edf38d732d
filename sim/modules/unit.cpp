#include "modules/unit.h"

#include <fmt/core.h>

#include <algorithm>

namespace pixlane::sim {

Unit::Unit(std::string name, std::vector<const Unit*>& core)
    : Module(std::move(name)), core_(core) {
  core.push_back(this);
}

int64_t Unit::step() const {
  return seen_.finished < operations_.size() ? operations_[seen_.finished].step : kNever;
}

void Unit::check_room(const Operation& operation, Cycle now) const {
  for (const auto* regions : {&operation.reads, &operation.writes}) {
    for (const Region& region : *regions) {
      if (region.offset >= 0 && region.end() <= region.memory->capacity()) continue;
      throw Fault(region.memory->name(), now,
                  fmt::format("overflow: '{}' of {} needs its bytes {} to {}, but it has {}",
                              operation.label, name(), region.offset, region.end(),
                              region.memory->capacity()));
    }
  }
}

void Unit::evaluate(Cycle now) {
  if (seen_.finished == operations_.size()) return;
  const Operation& operation = operations_[seen_.finished];
  if (!seen_.is_busy()) {
    const auto is_behind = [&](const Unit* unit) { return unit->step() < operation.step; };
    if (std::ranges::any_of(core_, is_behind)) return;
    check_room(operation, now);
    coming_ = {seen_.finished, now, kNever};
  }
  if (advance(operation, coming_.start, now)) {
    coming_ = {seen_.finished + 1, coming_.start, now + 1};
  }
}

bool Unit::commit(Cycle /*now*/) {
  if (coming_ == seen_) return false;
  seen_ = coming_;
  if (seen_.is_busy()) return true;
  const Operation& operation = last_begun();
  if (operation.effect) operation.effect(operation);
  spans_.push_back({operation.label, operation.step, seen_.start, seen_.end});
  return true;
}

std::string Unit::unfinished() const {
  if (seen_.finished == operations_.size()) return "";
  return fmt::format("waits {} '{}' of step {}", seen_.is_busy() ? "in" : "to begin",
                     operations_[seen_.finished].label, step());
}

}  // namespace pixlane::sim
