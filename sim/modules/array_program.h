// The text programs that an array runs. docs/simulator.md has their language.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace pixlane::sim {

enum class Opcode : uint8_t {
  kSet,
  kAdd,
  kSub,
  kMul,
  kShl,
  kShr,
  kMin,
  kMax,
  kAbs,
  kMad,
  kLoad,
  kStore,
  kGet,
  kSnatch
};

/// A register, or a number. For `get`, a number is an offset, or with `flips` bits to flip.
struct Operand {
  int32_t value = 0;
  bool is_register = false;
  bool flips = false;
};

struct Instruction {
  Opcode opcode = Opcode::kSet;
  std::array<Operand, 4> operands{};
  std::array<int, 2> place{
      -1, -1};  ///< The row and the column in a cell that it is for, or -1 for all.
};

/// Its instructions are for different elements, and read the registers as they were before it.
struct Line {
  int number = 0;
  std::vector<Instruction> instructions;
};

struct ArrayProgram {
  /// Errors name the line.
  explicit ArrayProgram(std::string_view text);

  [[nodiscard]] int channels() const;
  /// The side of the square of pixels for which there is one result.
  [[nodiscard]] int shrink() const { return per_cell ? cell : 1; }

  std::string input = "gray";  ///< Or "rgb", or "pair".
  bool is_wide = false;        ///< Whether results are int32, and not uint8.
  bool per_cell = false;
  int cell = 1;
  int halo = 0;
  std::string equals;  ///< A recipe's step that must give the same bytes, or "".
  std::vector<Line> lines;
};

}  // namespace pixlane::sim
