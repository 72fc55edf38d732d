#include "modules/array.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <utility>

namespace pixlane::sim {
namespace {

/// In 32 bits, which wrap.
int32_t calculate(Opcode opcode, int64_t a, int64_t b, int64_t c) {
  switch (opcode) {
    case Opcode::kAdd: return static_cast<int32_t>(a + b);
    case Opcode::kSub: return static_cast<int32_t>(a - b);
    case Opcode::kMul: return static_cast<int32_t>(a * b);
    case Opcode::kMad: return static_cast<int32_t>(a * b + c);
    case Opcode::kShl: return static_cast<int32_t>(a << (b & 31));
    case Opcode::kShr: return static_cast<int32_t>(a >> (b & 31));
    case Opcode::kMin: return static_cast<int32_t>(std::min(a, b));
    case Opcode::kMax: return static_cast<int32_t>(std::max(a, b));
    case Opcode::kAbs: return static_cast<int32_t>(std::abs(a));
    default: return static_cast<int32_t>(a);
  }
}

int64_t value_bytes(const ArrayProgram& program) { return program.is_wide ? 4 : 1; }

}  // namespace

ArrayUnit::ArrayUnit(std::string name, std::vector<const Unit*>& core, const Mapping& mapping)
    : Unit(std::move(name), core),
      mapping_(mapping),
      registers_(mapping.spec.rows * mapping.spec.columns * mapping.spec.registers),
      results_(mapping.spec.rows * mapping.spec.columns),
      drivers_(mapping.links.wire_count(), {-1, -1}) {}

bool ArrayUnit::advance(const Operation& operation, Cycle start, Cycle now) {
  if (now == start) next_ = now + (is_loaded_ && mapping_.stays ? 0 : mapping_.load_cycles);
  is_loaded_ = true;
  if (now < next_) return false;
  next_ = now + 1;
  const Mapping::Slot& slot = mapping_.slots[slot_];
  if (!slot.route.empty()) drive_wires(slot, now);
  if (++in_slot_ < slot.cycles) return false;
  finish_line(slot, operation);
  in_slot_ = 0;
  if (++slot_ < mapping_.slots.size()) return false;
  slot_ = 0;
  if (!mapping_.stays) next_ += mapping_.load_cycles;
  return !next_block(operation.writes.front());
}

void ArrayUnit::drive_wires(const Mapping::Slot& slot, Cycle now) {
  const Links& links = mapping_.links;
  for (const Hop& hop : slot.route[in_slot_]) {
    for (const int wire : hop.wires) {
      const auto [when, other] = std::exchange(drivers_[wire], {now, hop.source});
      if (when != now || other == hop.source) continue;
      throw Fault(name(), now,
                  fmt::format("{} conflict in line {}: the values of {} and {} are both on {}",
                              mapping_.spec.links, slot.line->number, links.name_of_element(other),
                              links.name_of_element(hop.source), links.name_of_wire(wire)));
    }
  }
}

int32_t ArrayUnit::result_of(const Mapping::Slot& slot, int element, const Region& in) const {
  const auto& [opcode, operands, place] = *slot.instructions[element];
  const auto value = [&](const Operand& operand, int64_t of) {
    return operand.is_register ? registers_[operand.value * std::ssize(results_) + of]
                               : operand.value;
  };
  if (opcode < Opcode::kLoad) {
    return calculate(opcode, value(operands[1], element), value(operands[2], element),
                     value(operands[3], element));
  }
  if (opcode == Opcode::kStore) return value(operands[0], element);
  if (opcode != Opcode::kLoad) {
    return slot.sources[element] < 0 ? 0 : value(operands[1], slot.sources[element]);
  }
  const int64_t y = corner_[0] + element / mapping_.spec.columns;
  const int64_t at = (corner_[1] + element % mapping_.spec.columns) * mapping_.program.channels() +
                     operands[1].value;
  return y < in.rows && at < in.row_bytes ? static_cast<int32_t>(in.row(y)[at]) : 0;
}

void ArrayUnit::finish_line(const Mapping::Slot& slot, const Operation& operation) {
  const auto elements = static_cast<int>(results_.size());
  for (int i = 0; i < elements; ++i) {
    if (slot.instructions[i] != nullptr) results_[i] = result_of(slot, i, operation.reads.front());
  }
  for (int i = 0; i < elements; ++i) {
    const Instruction* const instruction = slot.instructions[i];
    if (instruction == nullptr) continue;
    if (instruction->opcode == Opcode::kStore) {
      store(i, results_[i], operation.writes.front());
    } else {
      registers_[instruction->operands[0].value * int64_t{elements} + i] = results_[i];
    }
  }
}

void ArrayUnit::store(int element, int32_t value, const Region& out) {
  const ArrayProgram& program = mapping_.program;
  const auto place = mapping_.place_of(element);
  if (!place) return;
  const auto [down, across] = *place;
  const int64_t y = (corner_[0] + down) / program.shrink();
  const int64_t at = (corner_[1] + across) / program.shrink() * value_bytes(program);
  if (y >= out.rows || at >= out.row_bytes) return;
  stores_.emplace_back(out.row(y) + at, program.is_wide ? value : std::clamp(value, 0, 255));
}

bool ArrayUnit::next_block(const Region& out) {
  const int shrink = mapping_.program.shrink();
  std::ranges::fill(registers_, 0);
  corner_[1] += mapping_.block()[1];
  if (corner_[1] < out.row_bytes / value_bytes(mapping_.program) * shrink) return true;
  corner_ = {corner_[0] + mapping_.block()[0], 0};
  if (corner_[0] < out.rows * shrink) return true;
  corner_ = {};
  return false;
}

bool ArrayUnit::commit(Cycle now) {
  for (const auto& [place, value] : stores_) {
    std::memcpy(place, &value, value_bytes(mapping_.program));
  }
  stores_.clear();
  return Unit::commit(now);
}

}  // namespace pixlane::sim
