// A unit is one of a core's queues. It does its operations in order, beside the core's other units.
// A core's program is in steps, and no unit begins a step until all have finished the one before.
#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include "modules/memory.h"

namespace pixlane::sim {

struct Operation {
  std::string_view label;
  int64_t step = 0;
  std::vector<Region> reads{};
  std::vector<Region> writes{};
  Cycle cycles = 1;  ///< For a vector unit.
  /// Changes the bytes, in the operation's last cycle. A run that is only timed has none.
  std::function<void(const Operation&)> effect{};
};

/// The cycles from `start` up to `end`.
struct Span {
  std::string_view label;
  int64_t step;
  Cycle start;
  Cycle end;
};

class Unit : public Module {
 public:
  struct State {
    size_t finished = 0;  ///< How many operations.
    Cycle start = -2;     ///< Of the last that began.
    Cycle end = -2;       ///< Of the same, or `kNever`.

    [[nodiscard]] bool is_busy() const { return end == kNever; }
    bool operator==(const State&) const = default;
  };

  /// `core` will hold this unit and the others of its core.
  Unit(std::string name, std::vector<const Unit*>& core);

  /// Steps must not fall.
  void add(Operation operation) { operations_.push_back(std::move(operation)); }

  [[nodiscard]] const State& seen() const { return seen_; }
  [[nodiscard]] bool was_busy_in(Cycle cycle) const {
    return seen_.start <= cycle && cycle < seen_.end;
  }
  [[nodiscard]] const Operation& last_begun() const {
    return operations_[seen_.finished - (seen_.is_busy() ? 0 : 1)];
  }
  [[nodiscard]] const std::vector<Span>& spans() const { return spans_; }

  void evaluate(Cycle now) final;
  bool commit(Cycle now) override;
  [[nodiscard]] std::string unfinished() const final;

 protected:
  /// Does cycle `now` of an operation that began at `start`, and returns whether that is its last.
  virtual bool advance(const Operation& operation, Cycle start, Cycle now) = 0;

 private:
  [[nodiscard]] int64_t step() const;
  void check_room(const Operation& operation, Cycle now) const;

  const std::vector<const Unit*>& core_;
  std::vector<Operation> operations_;
  std::vector<Span> spans_;
  State seen_;
  State coming_;
};

/// Takes each operation's own number of cycles.
class VectorUnit final : public Unit {
 public:
  using Unit::Unit;

  [[nodiscard]] Cycle due() const override {
    return seen().is_busy() ? seen().start + last_begun().cycles - 1 : kNever;
  }

 protected:
  bool advance(const Operation& operation, Cycle start, Cycle now) override {
    return now >= start + operation.cycles - 1;
  }
};

}  // namespace pixlane::sim
