// What joins an array's elements. Each kind is a rule for the hops of a journey, and for the wires
// that a hop takes. Elements are numbered in reading order.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace pixlane::sim {

inline constexpr auto kLinkKinds = std::to_array<std::string_view>({"mesh", "bus", "crossbar"});

/// One cycle's move of the value that element `source` sent.
struct Hop {
  int source;
  int from;
  int to;
  std::vector<int> wires{};
};

/// The hops of each cycle.
using Route = std::vector<std::vector<Hop>>;

class Links {
 public:
  /// `kind` is one of `kLinkKinds`.
  Links(std::string_view kind, int rows, int columns)
      : kind_(kind), rows_(rows), columns_(columns) {}

  [[nodiscard]] int wire_count() const { return 4 * rows_ * columns_; }

  /// From each element in `sources` to the one at that place in it; -1 is none. Each hop is made as
  /// early as its wires are free. If `at_once`, none waits, so they may conflict.
  [[nodiscard]] Route route(std::span<const int> sources, bool at_once) const;

  [[nodiscard]] std::string name_of_wire(int wire) const;
  [[nodiscard]] std::string name_of_element(int element) const;

 private:
  [[nodiscard]] std::vector<Hop> journey(int from, int to) const;

  std::string_view kind_;
  int rows_;
  int columns_;
};

}  // namespace pixlane::sim
