// DRAM and scratchpads: real bytes, and a watch on who touches them at once.
#pragma once

#include <cstddef>
#include <vector>

#include "kernel/clock.h"

namespace pixlane::sim {

class Memory;
class Unit;

/// Rows of bytes, `pitch` apart.
struct Region {
  Memory* memory = nullptr;
  int64_t offset = 0;
  int64_t row_bytes = 0;
  int64_t rows = 1;
  int64_t pitch = 0;

  [[nodiscard]] int64_t end() const { return offset + (rows - 1) * pitch + row_bytes; }
  [[nodiscard]] std::byte* row(int64_t i) const;
  [[nodiscard]] bool overlaps(const Region& other) const;
};

class Memory final : public Module {
 public:
  Memory(std::string name, int64_t capacity) : Module(std::move(name)), capacity_(capacity) {}

  [[nodiscard]] int64_t capacity() const { return capacity_; }
  /// The bytes exist only from the first call, so a run that is only timed needs none. They start
  /// as a pattern, so that reading what was never written shows.
  std::byte* data();

  /// Every unit that touches it must be added.
  void add_user(const Unit& unit) { users_.push_back(&unit); }
  /// Throws if an operation that began in the last cycle meets one that is under way, and either
  /// writes.
  void evaluate(Cycle now) override;

 private:
  void check_pair(const Unit& writer, const Unit& other, Cycle cycle) const;

  int64_t capacity_;
  std::vector<std::byte> bytes_;
  std::vector<const Unit*> users_;
};

}  // namespace pixlane::sim
