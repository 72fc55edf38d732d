#include "modules/links.h"

#include <fmt/core.h>

#include <algorithm>

namespace pixlane::sim {
namespace {

/// An element has a wire to each side. A bus's segment runs both ways, so it is known by its west
/// or north end. A crossbar has only each element's input.
enum Side : uint8_t { kEast, kSouth, kWest, kNorth };

}  // namespace

std::vector<Hop> Links::journey(int from, int to) const {
  if (from == to) return {};
  if (kind_ == "crossbar") return {{from, from, to, {4 * to}}};
  // Along the row, and then the column: a hop to each element on a mesh, and one for each leg on
  // buses.
  const bool is_bus = kind_ == "bus";
  const int corner = from - from % columns_ + to % columns_;
  std::vector<Hop> hops;
  const auto add_leg = [&](int start, int end, int stride, Side forwards, Side backwards) {
    for (int at = start; at != end;) {
      const int next = at + (end > at ? stride : -stride);
      if (!is_bus || at == start) hops.push_back({from, at, next});
      hops.back().to = next;
      const Side side = is_bus || next > at ? forwards : backwards;
      hops.back().wires.push_back(4 * (is_bus ? std::min(at, next) : at) + side);
      at = next;
    }
  };
  add_leg(from, corner, 1, kEast, kWest);
  add_leg(corner, to, columns_, kSouth, kNorth);
  return hops;
}

Route Links::route(std::span<const int> sources, bool at_once) const {
  Route route(1);
  std::vector<std::vector<int>> drivers;  // Of each wire, in each cycle.
  for (int to = 0; to < std::ssize(sources); ++to) {
    if (sources[to] < 0) continue;
    size_t cycle = 0;
    for (const Hop& hop : journey(sources[to], to)) {
      const auto is_free = [&](int wire) {
        return drivers[cycle][wire] < 0 || drivers[cycle][wire] == hop.source;
      };
      while (!at_once && cycle < drivers.size() && !std::ranges::all_of(hop.wires, is_free)) {
        ++cycle;
      }
      if (cycle == drivers.size()) drivers.emplace_back(wire_count(), -1);
      for (const int wire : hop.wires) drivers[cycle][wire] = hop.source;
      route.resize(drivers.size());
      route[cycle++].push_back(hop);
    }
  }
  return route;
}

std::string Links::name_of_element(int element) const {
  return fmt::format("({}, {})", element / columns_, element % columns_);
}

std::string Links::name_of_wire(int wire) const {
  constexpr std::array kSides{"east", "south", "west", "north"};
  return fmt::format("the {} {} of {}", kind_ == "bus" ? "segment" : "link", kSides[wire % 4],
                     name_of_element(wire / 4));
}

}  // namespace pixlane::sim
