// An array of processing elements, with one for each pixel of a block.
#pragma once

#include <optional>

#include "modules/array_program.h"
#include "modules/links.h"
#include "modules/unit.h"

namespace pixlane::sim {

inline constexpr auto kControlKinds = std::to_array<std::string_view>({"shared", "element"});

struct ArraySpec {
  int64_t rows = 0;
  int64_t columns = 0;
  int64_t registers = 0;
  int64_t contexts = 0;          ///< The instructions that it holds.
  int64_t reload_cycles = 0;     ///< For each; with control of their own, for each row of elements.
  int64_t values_per_cycle = 0;  ///< To or from the scratchpad.
  std::string_view links;
  std::string_view control;
};

/// A program as one array takes it: for whom each line is, how it is routed, and how long it takes.
struct Mapping {
  struct Slot {
    const Line* line;
    std::vector<const Instruction*> instructions{};  ///< Each element's, or null.
    std::vector<int> sources{};                      ///< For a `get`.
    Route route{};
    Cycle cycles = 1;
  };

  /// Throws if the program does not fit. The arguments must outlive this.
  Mapping(const ArrayProgram& program, const ArraySpec& spec);

  /// The rows and columns of pixels that a block has results for.
  [[nodiscard]] std::array<int64_t, 2> block() const;
  /// Its row and column among those, unless it is in the halo.
  [[nodiscard]] std::optional<std::array<int64_t, 2>> place_of(int element) const;
  /// For a tile of results, after the first loading of the program.
  [[nodiscard]] Cycle cycles_for(int64_t height, int64_t width) const;

  const ArrayProgram& program;
  const ArraySpec& spec;
  Links links;
  std::vector<Slot> slots;
  Cycle load_cycles = 0;  ///< Of the program: once, or for every block if it does not stay.
  bool stays = true;
};

/// Each operation reads a tile of pixels, and writes its results. It runs cycle by cycle.
class ArrayUnit final : public Unit {
 public:
  ArrayUnit(std::string name, std::vector<const Unit*>& core, const Mapping& mapping);

  bool commit(Cycle now) override;
  [[nodiscard]] Cycle due() const override { return seen().is_busy() ? next_ : kNever; }

 protected:
  bool advance(const Operation& operation, Cycle start, Cycle now) override;

 private:
  void drive_wires(const Mapping::Slot& slot, Cycle now);
  [[nodiscard]] int32_t result_of(const Mapping::Slot& slot, int element, const Region& in) const;
  void finish_line(const Mapping::Slot& slot, const Operation& operation);
  void store(int element, int32_t value, const Region& out);
  /// Returns false after the tile's last.
  bool next_block(const Region& out);

  const Mapping& mapping_;
  std::vector<int32_t> registers_;
  std::vector<int32_t> results_;
  std::vector<std::pair<std::byte*, int32_t>> stores_;
  std::vector<std::pair<Cycle, int>> drivers_;  // When each wire was last driven, and by whom.
  std::array<int64_t, 2> corner_{};             // Of the block, in the tile.
  size_t slot_ = 0;
  Cycle in_slot_ = 0;
  Cycle next_ = 0;
  bool is_loaded_ = false;
};

}  // namespace pixlane::sim
