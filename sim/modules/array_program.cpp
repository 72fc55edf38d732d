#include "modules/array_program.h"

#include <algorithm>
#include <span>

#include "core/fail.h"
#include "core/text.h"

namespace pixlane::sim {

using namespace detail;

namespace {

using Words = std::vector<std::string_view>;

constexpr size_t kMostLines = 4096;
constexpr int kLargestCell = 64;

/// In the order of `Opcode`.
constexpr auto kNames =
    std::to_array<std::string_view>({"set", "add", "sub", "mul", "shl", "shr", "min", "max", "abs",
                                     "mad", "load", "store", "get", "snatch"});
/// Each operand is a register (r), a number (n), either (v) or an offset (o).
constexpr auto kForms =
    std::to_array<std::string_view>({"rv", "rvv", "rvv", "rvv", "rvv", "rvv", "rvv", "rvv", "rv",
                                     "rvvv", "rn", "r", "rroo", "rroo"});

Words split(std::string_view text, std::string_view separators) {
  Words words;
  while (!text.empty()) {
    const std::string_view word = text.substr(0, text.find_first_of(separators));
    if (!trim(word).empty()) words.push_back(trim(word));
    text.remove_prefix(std::min(word.size() + 1, text.size()));
  }
  return words;
}

int number_in(std::string_view word, int least, int most) {
  const auto number = parse_whole_text<int>(word.substr(word.starts_with('+') ? 1 : 0));
  if (!number || *number < least || *number > most) {
    fail("{} must be a whole number from {} to {}", quote(word), least, most);
  }
  return *number;
}

Operand operand_of(std::string_view word, char form) {
  if (form == 'r' || (form == 'v' && word.starts_with('r'))) {
    if (!word.starts_with('r') || !parse_whole_text<int>(word.substr(1))) {
      fail("{} must be a register, such as r0", quote(word));
    }
    return {number_in(word.substr(1), 0, 255), true};
  }
  if (form != 'o') return {number_in(word, INT32_MIN, INT32_MAX)};
  if (word.starts_with('^')) return {number_in(word.substr(1), 0, kLargestCell), false, true};
  return {number_in(word, -kLargestCell, kLargestCell)};
}

Instruction instruction_of(std::string_view text, const ArrayProgram& program) {
  const size_t at = std::min(text.find('@'), text.size());
  const Words words = split(text.substr(0, at), " \t,");
  const std::string_view name = words.empty() ? "" : words.front();
  const size_t code = std::ranges::find(kNames, name) - kNames.begin();
  if (code == kNames.size()) {
    Words known{"input", "output", "cell", "halo", "equals"};
    known.insert(known.end(), kNames.begin(), kNames.end());
    fail("unknown instruction {}; {}", quote(name), suggest(name, known));
  }
  if (words.size() != kForms[code].size() + 1) {
    fail("{} takes {} operands, not {}", name, kForms[code].size(), words.size() - 1);
  }
  Instruction instruction{static_cast<Opcode>(code)};
  for (size_t i = 1; i < words.size(); ++i) {
    instruction.operands[i - 1] = operand_of(words[i], kForms[code][i - 1]);
  }
  if (instruction.opcode == Opcode::kLoad) number_in(words[2], 0, program.channels() - 1);
  for (const std::string_view place : split(text.substr(at), "@ \t,")) {
    if (!place.starts_with("y=") && !place.starts_with("x=")) {
      fail("{} must be y=N or x=N", quote(place));
    }
    instruction.place[place[0] == 'y' ? 0 : 1] = number_in(place.substr(2), 0, program.cell - 1);
  }
  return instruction;
}

Line line_of(std::string_view text, int number, const ArrayProgram& program) {
  Line line{number, {}};
  for (const std::string_view part : split(text, "|")) {
    const Instruction next = instruction_of(part, program);
    for (const Instruction& other : line.instructions) {
      const auto meet = [&](size_t axis) {
        return next.place[axis] < 0 || other.place[axis] < 0 ||
               next.place[axis] == other.place[axis];
      };
      if (meet(0) && meet(1)) fail("two instructions are for the same element; part them with @");
      if (next.opcode >= Opcode::kLoad || other.opcode >= Opcode::kLoad) {
        fail("only arithmetic may share a line");
      }
    }
    line.instructions.push_back(next);
  }
  if (line.instructions.empty()) fail("it has no instruction");
  return line;
}

/// Returns false if the line is no heading.
bool read_heading(std::string_view line, ArrayProgram& program) {
  const std::string_view key = line.substr(0, line.find_first_of(" \t"));
  const std::string_view value = trim(line.substr(key.size()));
  const auto choice = [&](const Words& choices) {
    if (std::ranges::count(choices, value) == 0) {
      fail("{} is {}; it must be {}", key, quote(value), list_of(choices));
    }
    return value;
  };
  if (key == "input") {
    program.input = choice({"gray", "rgb", "pair"});
  } else if (key == "output") {
    program.is_wide =
        choice({"uint8", "int32", "uint8 per cell", "int32 per cell"}).starts_with('i');
    program.per_cell = value.ends_with("cell");
  } else if (key == "cell") {
    program.cell = number_in(value, 1, kLargestCell);
  } else if (key == "halo") {
    program.halo = number_in(value, 0, kLargestCell);
  } else if (key == "equals") {
    program.equals = value;
  } else {
    return false;
  }
  if (!program.lines.empty()) fail("{} must come before the instructions", key);
  if (program.halo > 0 && program.cell > 1) {
    fail("a program may have a halo or cells, but not both");
  }
  return true;
}

}  // namespace

int ArrayProgram::channels() const {
  if (input == "pair") return 2;
  return input == "rgb" ? 3 : 1;
}

ArrayProgram::ArrayProgram(std::string_view text) {
  for (int number = 1; !text.empty(); ++number) {
    const std::string_view whole = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(whole.size() + 1, text.size()));
    const std::string_view line = trim(whole.substr(0, whole.find('#')));
    try {
      if (!line.empty() && !read_heading(line, *this)) {
        lines.push_back(line_of(line, number, *this));
      }
      if (lines.size() > kMostLines) fail<LimitError>("the limit is {} instructions", kMostLines);
    } catch (const Error&) {
      rethrow_about(fmt::format("line {}", number));
    }
  }
  const auto stores = [](const Line& line) {
    return line.instructions[0].opcode == Opcode::kStore;
  };
  if (std::ranges::none_of(lines, stores)) fail("it has no store");
}

}  // namespace pixlane::sim
