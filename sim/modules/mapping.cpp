#include <algorithm>
#include <set>

#include "core/fail.h"
#include "core/numbers.h"
#include "modules/array.h"

namespace pixlane::sim {

using namespace detail;

namespace {

/// -1 if it is outside the array, or the element's cell.
int source_of(const Instruction& get, int64_t element, const Mapping& mapping) {
  const ArraySpec& spec = mapping.spec;
  const int64_t cell = mapping.program.cell;
  const auto moved = [](int64_t place, const Operand& by) {
    return by.flips ? place ^ by.value : place + by.value;
  };
  const int64_t y = moved(element / spec.columns, get.operands[2]);
  const int64_t x = moved(element % spec.columns, get.operands[3]);
  if (cell > 1 &&
      (y / cell != element / spec.columns / cell || x / cell != element % spec.columns / cell)) {
    return -1;
  }
  return y >= 0 && y < spec.rows && x >= 0 && x < spec.columns
             ? static_cast<int>(y * spec.columns + x)
             : -1;
}

Mapping::Slot slot_of(const Line& line, const Mapping& mapping) {
  const ArraySpec& spec = mapping.spec;
  const int64_t elements = spec.rows * spec.columns;
  Mapping::Slot slot{&line, std::vector<const Instruction*>(elements)};
  for (const Instruction& instruction : line.instructions) {
    for (const Operand& operand : instruction.operands) {
      if (!operand.is_register || operand.value < spec.registers) continue;
      fail("line {}: there is no r{}, as array.registers is {}", line.number, operand.value,
           spec.registers);
    }
    const auto is_at = [&](size_t axis, int64_t at) {
      return instruction.place[axis] < 0 || instruction.place[axis] == at % mapping.program.cell;
    };
    for (int64_t i = 0; i < elements; ++i) {
      if (is_at(0, i / spec.columns) && is_at(1, i % spec.columns)) {
        slot.instructions[i] = &instruction;
      }
    }
  }
  const Instruction& first = line.instructions.front();
  if (first.opcode >= Opcode::kGet) {
    for (int64_t i = 0; i < elements; ++i) {
      slot.sources.push_back(slot.instructions[i] != nullptr ? source_of(first, i, mapping) : -1);
    }
    slot.route = mapping.links.route(slot.sources, first.opcode == Opcode::kSnatch);
    slot.cycles = std::ssize(slot.route);
  } else if (first.opcode >= Opcode::kLoad) {
    slot.cycles = divide_up<int64_t>(elements - std::ranges::count(slot.instructions, nullptr),
                                     spec.values_per_cycle);
  } else if (spec.control == "shared") {
    slot.cycles = std::ssize(line.instructions);
  }
  return slot;
}

/// Without cells, a result must not depend on where its block's edges happen to fall.
void check_halo(const Mapping& mapping) {
  const int64_t elements = mapping.spec.rows * mapping.spec.columns;
  std::vector<bool> is_foreign(elements * mapping.spec.registers);
  for (const Mapping::Slot& slot : mapping.slots) {
    const std::vector<bool> before = is_foreign;
    const auto [opcode, operands, place] = slot.line->instructions.front();
    for (int i = 0; i < elements; ++i) {
      const int from = slot.sources.empty() ? i : slot.sources[i];
      const auto holds_foreign = [&](const Operand& operand) {
        return operand.is_register && before[operand.value * elements + from];
      };
      if (opcode != Opcode::kStore) {
        is_foreign[operands[0].value * elements + i] =
            from < 0 || std::ranges::any_of(std::span(operands).subspan(1), holds_foreign);
      } else if (mapping.place_of(i) && holds_foreign(operands[0])) {
        fail("line {}: what it stores comes from beyond the halo, which is {}", slot.line->number,
             mapping.program.halo);
      }
    }
  }
}

/// Each of the first cell's results must be stored, and by one element at a time.
void check_stores(const Mapping& mapping) {
  const int64_t cell = mapping.program.cell;
  std::set<int64_t> all;
  for (const Mapping::Slot& slot : mapping.slots) {
    if (slot.line->instructions.front().opcode != Opcode::kStore) continue;
    int storing = 0;
    for (int64_t i = 0; i < cell * cell; ++i) {
      if (slot.instructions[i / cell * mapping.spec.columns + i % cell] == nullptr) continue;
      all.insert(i);
      ++storing;
    }
    if (mapping.program.per_cell && storing > 1) {
      fail("line {}: {} elements store a cell's one result; choose one, as with @ y=0 x=0",
           slot.line->number, storing);
    }
  }
  if (!mapping.program.per_cell && std::ssize(all) < cell * cell) {
    fail("only {} of a cell's {} elements store a result", all.size(), cell * cell);
  }
}

}  // namespace

Mapping::Mapping(const ArrayProgram& program, const ArraySpec& spec)
    : program(program),
      spec(spec),
      links(spec.links, static_cast<int>(spec.rows), static_cast<int>(spec.columns)) {
  if (spec.rows % program.cell != 0 || spec.columns % program.cell != 0 ||
      std::ranges::min(block()) < 1) {
    fail("an array of {}x{} cannot have cells of {} and a halo of {}", spec.rows, spec.columns,
         program.cell, program.halo);
  }
  const bool is_shared = spec.control == "shared";
  int64_t contexts = 0;
  for (const Line& line : program.lines) {
    slots.push_back(slot_of(line, *this));
    contexts += is_shared ? std::ssize(line.instructions) : 1;
  }
  load_cycles = contexts * spec.reload_cycles * (is_shared ? 1 : spec.rows);
  stays = contexts <= spec.contexts;
  program.cell == 1 ? check_halo(*this) : check_stores(*this);
}

std::optional<std::array<int64_t, 2>> Mapping::place_of(int element) const {
  const int64_t down = element / spec.columns - program.halo;
  const int64_t across = element % spec.columns - program.halo;
  if (std::min(down, across) < 0 || down >= block()[0] || across >= block()[1]) return std::nullopt;
  return std::array{down, across};
}

std::array<int64_t, 2> Mapping::block() const {
  return {spec.rows - int64_t{2} * program.halo, spec.columns - int64_t{2} * program.halo};
}

Cycle Mapping::cycles_for(int64_t height, int64_t width) const {
  Cycle each = stays ? 0 : load_cycles;
  for (const Slot& slot : slots) each += slot.cycles;
  return each * divide_up(height * program.shrink(), block()[0]) *
         divide_up(width * program.shrink(), block()[1]);
}

}  // namespace pixlane::sim
