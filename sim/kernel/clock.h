// The simulator's first layer: one clock, which knows nothing of what its modules are.
#pragma once

#include <cstdint>
#include <limits>
#include <span>
#include <string>

#include "pixlane/error.h"

namespace pixlane::sim {

using Cycle = int64_t;
inline constexpr Cycle kNever = std::numeric_limits<Cycle>::max();

/// What a real chip would get wrong, or hang on.
class Fault : public Error {
 public:
  Fault(const std::string& module, Cycle cycle, const std::string& what)
      : Error(module + ", cycle " + std::to_string(cycle) + ": " + what) {}
};

/// In a cycle every module evaluates, and then every module commits. Others may see only what has
/// been committed, so their order cannot matter.
class Module {
 public:
  explicit Module(std::string name) : name_(std::move(name)) {}
  virtual ~Module() = default;
  Module(const Module&) = delete;
  Module& operator=(const Module&) = delete;

  [[nodiscard]] const std::string& name() const { return name_; }

  /// Cycles before `now` may have been skipped. It may throw a `Fault`.
  virtual void evaluate(Cycle now) = 0;
  /// Returns whether anything that others can see has changed.
  virtual bool commit(Cycle /*now*/) { return false; }
  /// The next cycle in which it has something to do even if nothing else changes.
  [[nodiscard]] virtual Cycle due() const { return kNever; }
  /// What it has yet to do, or "".
  [[nodiscard]] virtual std::string unfinished() const { return ""; }

 private:
  std::string name_;
};

/// Neither may change a result.
struct ClockOptions {
  bool skips_idle_cycles = true;
  uint32_t shuffle = 0;  ///< If not 0, the seed of an order for the modules.
};

/// Runs from `start` until nothing is due, and returns the end of the last cycle that changed
/// anything. Throws the first `Fault`, or one for a deadlock.
Cycle run_clock(std::span<Module* const> modules, Cycle start, const ClockOptions& options = {});

}  // namespace pixlane::sim
