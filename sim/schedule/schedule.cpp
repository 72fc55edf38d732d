// Each cluster takes tiles in rounds, with one for each of its cores. A round goes through some
// phases. With one buffer they follow each other; with two, each step has every phase, each of
// another round.
#include "schedule/schedule.h"

#include <algorithm>

#include "core/numbers.h"

namespace pixlane::sim {

using namespace detail;

namespace {

constexpr int64_t kAlignment = 128;

enum class Phase : uint8_t { kLoad, kMoveIn, kCompute, kMoveOut, kStore };

/// A rectangle of an image, held somewhere without gaps.
struct Held {
  Memory* memory;
  int64_t offset;
  Shape whole;
  Rect rect;

  [[nodiscard]] Shape shape() const { return Cut{rect}.shape(whole); }
  [[nodiscard]] int planes() const { return whole.layout == Layout::kChw ? whole.channels : 1; }
  [[nodiscard]] Region region(const Rect& part, int plane) const {
    const int64_t pixel = whole.pixel_bytes() / planes();
    const int64_t row = plane * rect.height + part.top - rect.top;
    return {memory, offset + (row * rect.width + part.left - rect.left) * pixel, part.width * pixel,
            part.height, rect.width * pixel};
  }
  /// All of it, as rows.
  [[nodiscard]] Region all() const {
    Region rows = region(rect, 0);
    rows.rows *= planes();
    return rows;
  }
};

int64_t room_for(const Rect& rect, const Shape& whole) {
  return round_up(Cut{rect}.shape(whole).bytes(), kAlignment);
}

/// What a cluster's memory holds for a round: one rectangle around the tiles' if that wastes
/// nothing, since they then share their halos and make longer rows; or else each by itself.
std::vector<Rect> staged_rects(std::span<const Tile> tiles, Rect Tile::* which) {
  std::vector<Rect> each;
  Rect around = tiles.front().*which;
  int64_t area = 0;
  for (const Tile& tile : tiles) {
    const Rect& rect = each.emplace_back(tile.*which);
    around = box_around(around, rect);
    area += rect.height * rect.width;
  }
  return around.height * around.width <= area ? std::vector{around} : each;
}

/// The input's or the output's way between DRAM and the cores.
struct Side {
  Rect Tile::* which;
  Held in_dram;
  int64_t core_offset = 0;
  int64_t core_room = 0;  ///< For one buffer.
  int64_t cluster_offset = 0;
  int64_t cluster_room = 0;
};

class Programmer {
 public:
  Programmer(Chip& chip, Pass& pass, std::span<const Tile> tiles, const Schedule& schedule,
             bool moves_bytes)
      : chip_(chip),
        pass_(pass),
        schedule_(schedule),
        moves_bytes_(moves_bytes),
        in_{&Tile::source, {&chip.dram(), 0, pass.input, Rect::of(pass.input)}},
        out_{&Tile::result,
             {&chip.dram(), output_offset(pass), pass.output, Rect::of(pass.output)}} {
    const size_t cores = chip.clusters().front().cores.size();
    for (size_t i = 0; i < tiles.size(); i += cores) {
      rounds_.push_back(tiles.subspan(i, std::min(cores, tiles.size() - i)));
    }
    measure(in_);
    if (pass.stores) measure(out_);
    out_.core_offset = schedule.buffers * in_.core_room;
    out_.cluster_offset = schedule.buffers * in_.cluster_room;
    scratch_offset_ = out_.core_offset + schedule.buffers * out_.core_room;
  }

  void program() {
    std::vector phases{Phase::kLoad, Phase::kMoveIn, Phase::kCompute, Phase::kMoveOut,
                       Phase::kStore};
    std::erase_if(phases, [&](Phase phase) {
      const bool moves = phase == Phase::kMoveIn || phase == Phase::kMoveOut;
      return (moves && !schedule_.is_staged) || (phase > Phase::kCompute && !pass_.stores);
    });
    const int64_t clusters = std::ssize(chip_.clusters());
    for (int64_t number = 0; number < clusters; ++number) {
      const int64_t rounds = divide_up(std::ssize(rounds_) - number, clusters);
      if (rounds > 0) program_cluster(number, rounds, phases);
    }
  }

 private:
  void measure(Side& side) const {
    for (const std::span<const Tile> round : rounds_) {
      int64_t staged = 0;
      for (const Rect& rect : staged_rects(round, side.which)) {
        staged += room_for(rect, side.in_dram.whole);
      }
      side.cluster_room = std::max(side.cluster_room, staged);
      for (const Tile& tile : round) {
        side.core_room = std::max(side.core_room, room_for(tile.*side.which, side.in_dram.whole));
      }
    }
  }

  void program_cluster(int64_t number, int64_t rounds, std::span<const Phase> phases) {
    Cluster& cluster = chip_.clusters()[number];
    const int64_t apart = schedule_.buffers == 1 ? std::ssize(phases) : 1;  // Steps between rounds.
    for (int64_t step = 0; step < (rounds - 1) * apart + std::ssize(phases); ++step) {
      for (int64_t phase = 0; phase < std::ssize(phases) && phase <= step; ++phase) {
        const int64_t round = (step - phase) / apart;
        if ((step - phase) % apart != 0 || round >= rounds) continue;
        add(phases[phase], {cluster, rounds_[round * std::ssize(chip_.clusters()) + number],
                            round % schedule_.buffers, 2 * step, round == 0});
      }
      if (!schedule_.is_staged) continue;
      cluster.memory_core.waiter->add({"barrier", 2 * step + 1});
      for (const Core& core : cluster.cores) core.waiter->add({"barrier", 2 * step + 1});
    }
  }

  struct Turn {
    Cluster& cluster;
    std::span<const Tile> tiles;
    int64_t buffer;
    int64_t step;
    bool is_first;
  };

  static Held in_core(const Side& side, const Turn& turn, size_t core) {
    return {turn.cluster.cores[core].memory, side.core_offset + turn.buffer * side.core_room,
            side.in_dram.whole, turn.tiles[core].*side.which};
  }

  static std::vector<Held> in_cluster(const Side& side, const Turn& turn) {
    std::vector<Held> all;
    int64_t offset = side.cluster_offset + turn.buffer * side.cluster_room;
    for (const Rect& rect : staged_rects(turn.tiles, side.which)) {
      all.push_back({turn.cluster.memory_core.memory, offset, side.in_dram.whole, rect});
      offset += room_for(rect, side.in_dram.whole);
    }
    return all;
  }

  void add(Phase phase, const Turn& turn) {
    if (phase == Phase::kCompute) {
      for (size_t core = 0; core < turn.tiles.size(); ++core) add_compute(turn, core);
      return;
    }
    constexpr std::array kLabels{"load", "move in", "", "move out", "store"};
    const bool inwards = phase < Phase::kCompute;
    const Side& side = inwards ? in_ : out_;
    // Between a part, and a larger one that is nearer to DRAM.
    const auto carry = [&](Unit& queue, const Held& part, const Held& outer) {
      for (int plane = 0; plane < part.planes(); ++plane) {
        const Region inside = part.region(part.rect, plane);
        const Region outside = outer.region(part.rect, plane);
        queue.add(transfer(kLabels[static_cast<size_t>(phase)], turn.step,
                           inwards ? outside : inside, inwards ? inside : outside, moves_bytes_));
      }
    };
    if (!schedule_.is_staged) {
      for (size_t i = 0; i < turn.tiles.size(); ++i) {
        carry(*turn.cluster.cores[i].io, in_core(side, turn, i), side.in_dram);
      }
      return;
    }
    const std::vector<Held> staged = in_cluster(side, turn);
    if (phase == Phase::kLoad || phase == Phase::kStore) {
      for (const Held& part : staged) carry(*turn.cluster.memory_core.io, part, side.in_dram);
      return;
    }
    for (size_t i = 0; i < turn.tiles.size(); ++i) {
      carry(*turn.cluster.cores[i].move, in_core(side, turn, i),
            staged[std::min(i, staged.size() - 1)]);
    }
  }

  void add_compute(const Turn& turn, size_t core) {
    const Tile& tile = turn.tiles[core];
    const Held in = in_core(in_, turn, core);
    const Held out = in_core(out_, turn, core);
    Operation operation{pass_.name, turn.step, {in.all()}, {}, tile.cycles};
    const Mapping* const mapping = pass_.mapping;
    if (turn.is_first && mapping != nullptr && mapping->stays) {
      operation.cycles += mapping->load_cycles;
    }
    if (pass_.stores) operation.writes.push_back(out.all());
    if (tile.scratch_bytes > 0) {
      operation.writes.push_back({in.memory, scratch_offset_, tile.scratch_bytes});
    }
    if (moves_bytes_) {
      operation.effect = [&pass = pass_, &tile, in, out,
                          scratch = scratch_offset_](const Operation&) {
        std::byte* const base = in.memory->data();
        pass.compute(tile, {base + in.offset, in.shape()}, base + scratch,
                     {base + out.offset, out.shape()});
      };
    }
    turn.cluster.cores[core].engine->add(std::move(operation));
  }

  Chip& chip_;
  Pass& pass_;
  Schedule schedule_;
  bool moves_bytes_;
  Side in_;
  Side out_;
  int64_t scratch_offset_ = 0;
  std::vector<std::span<const Tile>> rounds_;
};

}  // namespace

std::vector<Tile> tiles_of(const Pass& pass, int64_t rows, int64_t columns) {
  const Shape& out = pass.output;
  std::vector<Tile> tiles;
  for (int64_t top = 0; top < out.height; top += rows) {
    for (int64_t left = 0; left < out.width; left += columns) {
      tiles.push_back(pass.tile(
          {top, left, std::min(rows, out.height - top), std::min(columns, out.width - left)}));
    }
  }
  return tiles;
}

int64_t output_offset(const Pass& pass) { return round_up<int64_t>(pass.input.bytes(), 4096); }

void program_chip(Chip& chip, Pass& pass, std::span<const Tile> tiles, const Schedule& schedule,
                  bool moves_bytes) {
  Programmer(chip, pass, tiles, schedule, moves_bytes).program();
}

}  // namespace pixlane::sim
