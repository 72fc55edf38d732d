#include "kernel/clock.h"

#include <algorithm>
#include <exception>
#include <map>
#include <random>
#include <vector>

namespace pixlane::sim {
namespace {

constexpr size_t kMostNamed = 4;

/// Of several faults in one cycle, the first by its message is thrown.
void evaluate_all(std::span<Module* const> modules, Cycle now) {
  std::map<std::string, std::exception_ptr> faults;
  for (Module* module : modules) {
    try {
      module->evaluate(now);
    } catch (const Fault& fault) {
      faults.emplace(fault.what(), std::current_exception());
    }
  }
  if (!faults.empty()) std::rethrow_exception(faults.begin()->second);
}

void check_finished(std::span<Module* const> modules, Cycle now) {
  std::map<std::string, std::string> stuck;
  for (const Module* module : modules) {
    if (const std::string what = module->unfinished(); !what.empty()) stuck[module->name()] = what;
  }
  if (stuck.empty()) return;
  std::string text = "deadlock";
  size_t named = 0;
  for (const auto& [name, what] : stuck) {
    if (++named <= kMostNamed) text.append("; ").append(name).append(" ").append(what);
  }
  throw Fault(stuck.begin()->first, now, text);
}

}  // namespace

Cycle run_clock(std::span<Module* const> modules, Cycle start, const ClockOptions& options) {
  std::vector<Module*> order(modules.begin(), modules.end());
  if (options.shuffle != 0) std::ranges::shuffle(order, std::mt19937(options.shuffle));
  Cycle end = start;
  for (Cycle now = start; now != kNever;) {
    evaluate_all(order, now);
    bool changed = false;
    for (Module* module : order) changed |= module->commit(now);
    Cycle next = changed ? now + 1 : kNever;
    if (changed) end = next;
    for (size_t i = 0; i < order.size() && next > now + 1; ++i) {
      next = std::min(next, order[i]->due());
    }
    now = options.skips_idle_cycles || next == kNever ? next : now + 1;
  }
  check_finished(order, end);
  return end;
}

}  // namespace pixlane::sim
